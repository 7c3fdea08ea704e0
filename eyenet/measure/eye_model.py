"""Mulligan's pupil-limbus model: five numbers for a recording, and three for each frame."""

from typing import NamedTuple

import numpy as np

from eyenet import ellipse

DISTANT_PX = 1e6  # a focal length that leaves no perspective


class Lens(NamedTuple):
    x: float  # the middle of the frame
    y: float
    focal_px: float = DISTANT_PX


class EyeModel(NamedTuple):
    """Lengths are pixels at the depth of the centre of rotation."""

    centre_x_px: float
    centre_y_px: float
    limbus_radius_px: float
    limbus_distance_px: float
    pupil_depth_px: float  # behind the limbus

    @property
    def pupil_distance_px(self) -> float:
        return self.limbus_distance_px - self.pupil_depth_px

    def _centre(self, lens: Lens) -> np.ndarray:
        return np.array([self.centre_x_px - lens.x, self.centre_y_px - lens.y, lens.focal_px])

    def _disc(self, lens: Lens, gaze: np.ndarray, distance: float, radius: np.ndarray | float) -> np.ndarray:
        """The exact image of a circle that faces along `gaze`, through its dual conic."""
        middle = self._centre(lens) + distance * gaze
        squared = np.square(radius)[..., None, None]
        dual = middle[:, :, None] * middle[:, None] - squared * (np.eye(3) - gaze[:, :, None] * gaze[:, None])
        dual /= dual[:, 2:, 2:]
        centre = dual[:, :2, 2]
        shape = centre[:, :, None] * centre[:, None] - dual[:, :2, :2]
        return ellipse.from_shape(centre * lens.focal_px + lens[:2], shape * lens.focal_px**2)

    def pupil(self, lens: Lens, gaze: np.ndarray, radius: np.ndarray) -> np.ndarray:
        return self._disc(lens, gaze, self.pupil_distance_px, radius)

    def limbus(self, lens: Lens, gaze: np.ndarray) -> np.ndarray:
        return self._disc(lens, gaze, self.limbus_distance_px, self.limbus_radius_px)

    def _toward(self, lens: Lens, points: np.ndarray, distance: float) -> np.ndarray:
        """Unit vectors from the centre to where each point's ray meets a sphere; a ray that misses grazes it."""
        rays = np.column_stack([points - lens[:2], np.full(len(points), lens.focal_px)])
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        centre = self._centre(lens)
        aside = ((rays @ centre)[:, None] * rays - centre) / distance
        gaze = aside - rays * np.sqrt(np.maximum(1 - (aside**2).sum(1, keepdims=True), 0.01))
        return gaze / np.linalg.norm(gaze, axis=1, keepdims=True)

    def solve(self, lens: Lens, outlines: np.ndarray, distance: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Gaze (N, 3) and radius from the outlines of pupils, or of discs at another distance."""
        distance = distance or self.pupil_distance_px
        points, radius = outlines[:, :2], outlines[:, 2] / 2
        for _ in range(1 if lens.focal_px == DISTANT_PX else 3):  # perspective moves an outline off its disc's centre
            gaze = self._toward(lens, points, distance)
            seen = self._disc(lens, gaze, distance, radius)
            points, radius = points + outlines[:, :2] - seen[:, :2], radius * outlines[:, 2] / seen[:, 2]
        return gaze, radius
