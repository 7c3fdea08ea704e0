"""Random scenes, spread over the eyes and cameras that users bring."""

from dataclasses import replace

import numpy as np

from eyenet.synthetic.geometry import Anatomy, Camera, Pose, Scene


def random_scene(seed: int, size: tuple[int, int], iris_px: float) -> Scene:
    """The iris lies near the middle of the frame; the eye is anything from wide open to shut."""
    rng = np.random.default_rng([seed, 1])
    mouse = rng.random() < 0.17
    colour = rng.random() < (0.05 if mouse else 0.48)
    steep = not colour and not mouse and rng.random() < 0.55  # a camera worn on the head
    yaw, pitch = rng.normal(0, (32, 23) if steep else (14, 8)).clip(-68, 68).tolist()
    if rng.random() < (0.18 if colour else 0.33):
        ratio = rng.uniform(0.1, 0.88 if mouse else 0.85)
    else:
        ratio = rng.uniform(0.12, 0.5) if mouse else rng.uniform(0.2, 0.55)
    closure = rng.choice([0, rng.uniform(0, 0.55), rng.uniform(0.55, 1), 1], p=[0.6, 0.21, 0.12, 0.07])
    pose = Pose(yaw, pitch, ratio, float(closure))
    anatomy = _mouse(rng, pose) if mouse else _person(rng, pose, steep)
    roll = rng.uniform(0, 360) if rng.random() < (0.1 if colour else 0.35) else rng.normal(0, 12)
    stretch = float(np.exp(rng.normal(0, 0.3))) if rng.random() < (0.05 if colour else 0.12) else 1.0
    camera = Camera(size, (0, 0), iris_px, roll, stretch)
    iris_centre = camera.affine[:, :2] @ anatomy.discs(pose)[1, :2]
    x, y = ((np.array(size[::-1]) - 1) / 2 - iris_centre).tolist()
    return Scene(pose, anatomy, replace(camera, centre_px=(x, y)), seed, colour, mouse)


def portrait(seed: int, size: tuple[int, int] = (120, 160), iris_px: float = 64, colour: bool = True) -> Scene:
    """A clean, open eye that looks near the camera."""
    rng = np.random.default_rng(seed)
    yaw, pitch = rng.uniform(-8, 8, 2).tolist()
    pose = Pose(yaw, pitch, rng.uniform(0.32, 0.62))
    x, y = ((np.array(size[::-1]) - 1) / 2 + rng.uniform(-3, 3, 2)).tolist()
    return Scene(pose, Anatomy(upper=1.1, lower=1.15), Camera(size, (x, y), iris_px), seed, colour, clean=True)


def _person(rng: np.random.Generator, pose: Pose, steep: bool) -> Anatomy:
    distance, half_width = rng.uniform(1.5, 1.85), rng.uniform(1.7 if steep else 2, 2.8)
    u, v = (pose.gaze[:2] * distance).tolist()
    # The lids follow the eye up and down, so they are placed about the iris, not about the centre of rotation.
    sideways = float(np.clip(u * rng.uniform(0.2, 1) + rng.normal(0, 0.3), -0.62 * half_width, 0.62 * half_width))
    squint = rng.uniform(0.55, 0.9) if not steep and rng.random() < 0.3 else 1  # a smile, or bright light
    return Anatomy(
        limbus_distance=distance,
        pupil_depth=rng.uniform(-0.08, 0.16),
        pupil_offset=(rng.normal(0, 0.05), rng.normal(0, 0.045)),
        pupil_squash=float(np.exp(rng.normal(0, 0.04))),
        half_width=half_width,
        middle=(u - sideways, v + rng.normal(0.05, 0.25 if steep else 0.12)),
        upper=squint * (rng.uniform(0.5, 1.45) if steep or rng.random() < 0.3 else rng.uniform(0.5, 1)),
        lower=rng.uniform(0.5, 1.3) if steep else squint * rng.uniform(0.6, 1.1),
        arch=rng.normal(0.3, 0.5 if steep else 0.2),
        slant=rng.normal(0, 0.2),
        skew=(rng.normal(0, 0.2), rng.normal(0, 0.2)),
        roundness=rng.uniform(0.65, 1.1),
    )


def _mouse(rng: np.random.Generator, pose: Pose) -> Anatomy:
    """A mouse's iris fills the gap between its lids, or nearly."""
    u, v = (pose.gaze[:2] * 0.6).tolist()
    height = rng.uniform(0.6, 1.05)
    return Anatomy(
        limbus_distance=0.6,
        pupil_depth=rng.uniform(-0.4, 0),
        pupil_offset=(rng.normal(0, 0.12), rng.normal(0, 0.1)),
        pupil_squash=float(np.exp(rng.normal(0, 0.09))),
        half_width=rng.uniform(1, 1.35),
        middle=(u + rng.normal(0, 0.06), v + rng.normal(0, 0.06)),
        upper=height * rng.uniform(0.9, 1.1),
        lower=height * rng.uniform(0.85, 1.05),
        arch=rng.normal(0.05, 0.12),
        slant=rng.normal(0, 0.1),
        skew=(rng.normal(0, 0.12), rng.normal(0, 0.12)),
        roundness=rng.uniform(0.5, 0.85),
    )
