"""Where the parts of a rendered eye lie. Face units: the limbus has radius 1; u points right and v down."""

from dataclasses import dataclass, field

import numpy as np

from eyenet import ellipse
from eyenet.ellipse import Ellipse


@dataclass(frozen=True)
class Pose:
    """What changes from frame to frame. The angles are those of the optical axis as the camera sees it."""

    yaw_deg: float = 0.0  # toward +u
    pitch_deg: float = 0.0  # toward +v
    pupil_ratio: float = 0.4  # of the limbus
    closure: float = 0.0  # 1 shuts the lids

    @property
    def gaze(self) -> np.ndarray:
        yaw, pitch = np.radians([self.yaw_deg, self.pitch_deg])
        return np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), -np.cos(yaw) * np.cos(pitch)])


@dataclass(frozen=True)
class Anatomy:
    """Mulligan's pupil-limbus model, and the lids around it."""

    limbus_distance: float = 1.7  # from the centre of rotation
    pupil_depth: float = 0.0  # behind the limbus, as it appears through the cornea
    pupil_offset: tuple[float, float] = (0.0, 0.0)
    pupil_squash: float = 1.0
    half_width: float = 2.4  # from the middle of the lids to a corner
    middle: tuple[float, float] = (0.0, 0.0)  # of the gap between the lids
    upper: float = 0.9  # from the middle to the upper lid's peak
    lower: float = 1.0
    arch: float = 0.0  # how far the corners lie below the middle
    slant: float = 0.0
    skew: tuple[float, float] = (0.0, 0.0)  # moves the peak of the upper and of the lower lid
    roundness: float = 0.9  # 0.5 is an ellipse, 1 a parabola

    def discs(self, pose: Pose) -> np.ndarray:
        """The pupil and the limbus (2, 5), in face units."""
        toward = pose.gaze[:2]
        foreshorten = np.eye(2) - np.outer(toward, toward) / (1 - pose.gaze[2])
        offset = foreshorten @ self.pupil_offset * (1 - pose.pupil_ratio)
        centres = [toward * (self.limbus_distance - self.pupil_depth) + offset, toward * self.limbus_distance]
        pupil_axes = foreshorten * (self.pupil_squash, 1) * pose.pupil_ratio
        return ellipse.from_axes(np.array(centres), np.array([pupil_axes, foreshorten]))

    def across(self, u: np.ndarray) -> np.ndarray:
        """-1 at one corner of the lids and 1 at the other."""
        return (u - self.middle[0]) / self.half_width

    def lids(self, u: np.ndarray, closure: float) -> tuple[np.ndarray, np.ndarray]:
        """The v of the upper and the lower margin. They cross at the corners."""
        t = self.across(u).clip(-1.4, 1.4)
        span = 1 - t * t
        bulge = np.maximum(span, 0) ** self.roundness + np.minimum(span, 0) * 0.3
        axis = self.middle[1] + self.arch * t * t + self.slant * t
        upper = axis - self.upper * bulge * (1 + self.skew[0] * t)
        lower = axis + self.lower * bulge * (1 + self.skew[1] * t)
        gap = (lower - upper) * closure
        return upper + 0.8 * gap, lower - 0.2 * gap


@dataclass(frozen=True)
class Camera:
    """A distant camera: an affine map from face units to pixels."""

    size: tuple[int, int] = (160, 160)  # height, width
    centre_px: tuple[float, float] = (79.5, 79.5)  # of the eye's rotation
    iris_px: float = 64.0
    roll_deg: float = 0.0
    stretch: float = 1.0

    @property
    def affine(self) -> np.ndarray:
        cos, sin = np.cos(np.radians(self.roll_deg)), np.sin(np.radians(self.roll_deg))
        linear = np.diag([self.stretch**0.5, self.stretch**-0.5]) @ [[cos, -sin], [sin, cos]] * self.iris_px / 2
        return np.column_stack([linear, self.centre_px])


@dataclass(frozen=True)
class Scene:
    """One frame. `look` seeds every colour, texture and light, so a video keeps it and changes the pose."""

    pose: Pose = field(default_factory=Pose)
    anatomy: Anatomy = field(default_factory=Anatomy)
    camera: Camera = field(default_factory=Camera)
    look: int = 0
    colour: bool = False
    mouse: bool = False
    clean: bool = False  # no lashes over the eye, reflections, spectacles or sunlight

    def ellipses(self) -> tuple[Ellipse, Ellipse]:
        """The whole pupil and limbus, in pixels."""
        pupil, iris = ellipse.transform(self.anatomy.discs(self.pose), self.camera.affine).tolist()
        return Ellipse(*pupil), Ellipse(*iris)
