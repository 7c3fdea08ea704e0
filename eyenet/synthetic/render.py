"""A scene to a picture with its exact truth."""

from typing import NamedTuple

import numpy as np

from eyenet import ellipse
from eyenet.ellipse import Ellipse
from eyenet.synthetic import eyeball, face
from eyenet.synthetic.canvas import Canvas, blend, bump, ramp
from eyenet.synthetic.geometry import Scene

MIN_VISIBLE_PUPIL = 0.25  # with less of the pupil between the lids, the eye counts as closed


class Rendered(NamedTuple):
    image: np.ndarray  # bytes, (H, W) or (H, W, 3) RGB
    opening: np.ndarray  # (H, W), the share of each pixel that lies between the lids
    pupil: Ellipse
    iris: Ellipse
    pupil_visible: float  # the share that the lids leave uncovered
    iris_visible: float

    @property
    def status(self) -> str:
        return "ok" if self.pupil_visible >= MIN_VISIBLE_PUPIL else "closed"


def render(scene: Scene) -> Rendered:
    """The picture of an ideal sensor; `sensor.degrade` adds a real one's faults."""
    canvas = Canvas(scene)
    picture = face.paint_fur(canvas) if scene.mouse else face.paint_skin(canvas)
    face.paint_clutter(canvas, picture)
    eye = eyeball.paint_eyeball(canvas)
    if not scene.clean:
        eye += eyeball.paint_glints(canvas)
        eye += bump(canvas.below + 0.03, 0.04) * ramp(canvas.noise(0.12, 3) - 1, 1) * canvas.between(0, 0.7)  # tears
    blend(picture, eye, canvas.opening)
    if not scene.mouse:
        face.paint_lashes(canvas, picture)
    if not scene.clean:
        if scene.mouse or canvas.chance(0.04):
            face.paint_whiskers(canvas, picture)
        elif canvas.chance(0.14):
            face.paint_spectacles(canvas, picture)
        _light(canvas, picture)
    image = (np.moveaxis(picture, 0, -1).clip(0, 1) * 255 + 0.5).astype(np.uint8, order="C")
    pupil_visible, iris_visible = (_visible_share(scene, disc) for disc in scene.anatomy.discs(scene.pose))
    return Rendered(
        image if scene.colour else image[..., 0], canvas.opening, *scene.ellipses(), pupil_visible, iris_visible
    )


def _light(canvas: Canvas, picture: np.ndarray) -> None:
    picture *= np.exp(canvas.scale(0.03, 0.4) * canvas.noise(canvas.scale(4, 12)))
    if canvas.chance(0.3):
        spot = canvas.rng.normal(canvas.scene.anatomy.middle, 1.5)
        picture *= 0.15 + bump(canvas.radius(spot[0], spot[1], 1, 1), canvas.between(3, 8))
    if canvas.chance(0.06):  # Mulligan's rotor blade, or the edge of any shadow
        stripes = canvas.noise(canvas.scale(0.5, 3), 40, canvas.between(0, np.pi))
        picture *= 1 - canvas.between(0.25, 0.7) * ramp(stripes - 0.4, canvas.scale(0.1, 1))
    if canvas.chance(0.08):  # Mulligan's blobs of scattered sunlight
        picture += ramp(canvas.noise(canvas.scale(0.8, 3)) - 1, canvas.scale(0.3, 2)) * canvas.between(0.1, 0.6)


def _visible_share(scene: Scene, disc: np.ndarray) -> float:
    equal_area_radii = np.sqrt((np.arange(6) + 0.5) / 6)
    rings = [disc * (1, 1, radius, radius, 1) for radius in equal_area_radii]
    u, v = ellipse.outline(rings, 31).T
    upper, lower = scene.anatomy.lids(u, scene.pose.closure)
    return float(np.mean((upper < v) & (v < lower) & (np.abs(scene.anatomy.across(u)) < 1)))
