"""The eyeball: sclera, iris, pupil, and what the cornea reflects."""

import cv2
import numpy as np

from eyenet import ellipse
from eyenet.synthetic.canvas import NOISE_PX, Canvas, blend, bump, ramp

# sRGB of the zone around the pupil and of the outer zone
IRIS_COLOURS = np.array(
    [
        [[0.10, 0.06, 0.05], [0.11, 0.07, 0.06]],
        [[0.17, 0.09, 0.06], [0.20, 0.12, 0.09]],
        [[0.24, 0.13, 0.08], [0.27, 0.17, 0.12]],
        [[0.33, 0.17, 0.09], [0.42, 0.24, 0.14]],
        [[0.48, 0.28, 0.10], [0.50, 0.35, 0.16]],
        [[0.42, 0.27, 0.12], [0.36, 0.37, 0.24]],
        [[0.40, 0.40, 0.20], [0.30, 0.44, 0.34]],
        [[0.40, 0.38, 0.32], [0.38, 0.44, 0.48]],
        [[0.30, 0.38, 0.46], [0.32, 0.47, 0.63]],
        [[0.24, 0.27, 0.31], [0.25, 0.31, 0.39]],
    ]
)


def paint_eyeball(canvas: Canvas) -> np.ndarray:
    pupil, iris = canvas.scene.ellipses()
    in_pupil, in_iris = (ellipse.edge_distance(disc, canvas.size) * canvas.pixel for disc in (pupil, iris))
    picture = _sclera(canvas)
    stroma, tone = _iris(canvas, in_pupil, in_iris)
    limbus_width = canvas.scale(0.04, 0.2 if canvas.scene.colour else 0.35)
    blend(picture, stroma, ramp(in_iris, max(canvas.pixel, 0.03 if canvas.scene.clean else limbus_width)))
    pupil_width = canvas.scale(0.01, 0.12 if canvas.scene.colour else 0.07)
    pupil_cover = ramp(in_pupil, max(canvas.pixel, 0 if canvas.scene.clean else pupil_width))
    blend(picture, _pupil(canvas, tone, in_pupil), pupil_cover)
    if canvas.scene.clean:
        return picture
    shadow = canvas.between(0, 0.85 if canvas.scene.colour else 0.55)
    picture *= 1 - shadow * bump(np.minimum(canvas.above, 0), canvas.scale(0.12, 0.9))
    picture *= 1 - canvas.between(0, 0.4) * bump(canvas.outside, canvas.scale(0.05, 0.3))
    picture += _surroundings(canvas) * ramp(in_iris, 0.2)
    return picture


def _sclera(canvas: Canvas) -> np.ndarray:
    grey = canvas.scale(0.1, 0.5) if canvas.scene.mouse else canvas.between(0.42, 0.95)
    white = canvas.tone(np.array([1, 0.95, 0.92]) * canvas.between(0.5, 1), grey, tint=0.04)
    shading = 1 - canvas.between(0.05, 0.6) * np.minimum(canvas.across**2, 1)
    picture = white * (shading + canvas.between(0, 0.07) * canvas.noise(0.7))
    veins = bump(canvas.noise(canvas.scale(0.2, 0.5), 2), 0.12) * np.clip(canvas.noise(0.8), 0, 1)
    blend(picture, white * canvas.tone([0.8, 0.35, 0.35]), veins * canvas.between(0, 0.6))
    corner = canvas.across * (1 if canvas.chance(0.5) else -1) - canvas.between(0.7, 0.95)
    blend(picture, white * canvas.tone([0.75, 0.42, 0.4], tint=0.1), ramp(corner, 0.15))
    return picture


def _iris(canvas: Canvas, in_pupil: np.ndarray, in_iris: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The textured iris, and its colour beside the pupil."""
    scene = canvas.scene
    inner, outer = IRIS_COLOURS[canvas.rng.integers(len(IRIS_COLOURS))] * canvas.scale(0.65, 1.45)
    grey = canvas.scale(0.07, 0.45) if scene.mouse else canvas.between(0.14, 0.62)
    tint = canvas.tone(1, 1, tint=0.3 if canvas.chance(0.1) else 0.07)
    inner, outer = canvas.tone(inner, grey * canvas.scale(0.78, 1.3)) * tint, canvas.tone(outer, grey) * tint
    from_pupil = np.maximum(-in_pupil, 0)
    outward = from_pupil / (from_pupil + np.maximum(in_iris, 0) + 1e-3)  # 0 at the pupil, 1 at the limbus
    centre_u, centre_v = scene.anatomy.discs(scene.pose)[0, :2].tolist()
    around = cv2.phase(canvas.u - centre_u, canvas.v - centre_v) * (NOISE_PX / 2 / np.pi)
    fibres = canvas.noise_at(around * int(canvas.rng.integers(1, 4)), outward * canvas.scale(3, 14))
    patches = canvas.noise_at(around, outward * canvas.scale(12, 40))
    collarette = outward - canvas.between(0.2, 0.6) + canvas.between(0.01, 0.07) * fibres
    picture = inner + (outer - inner) * ramp(collarette, canvas.scale(0.1, 0.8))
    contrast = canvas.scale(0.015, 0.2) * min(1, 0.04 / canvas.pixel)
    texture = 1 + contrast * (fibres + canvas.between(0, 1) * patches + canvas.between(-1, 2.5) * bump(collarette, 0.1))
    texture *= 1 - canvas.between(0, 0.45) * canvas.chance(0.3) * ramp(patches - 1.4, 0.6)  # crypts
    texture *= 1 - canvas.between(0, 0.7 if scene.colour else 0.35) * bump(in_iris, canvas.scale(0.1, 0.4))
    if scene.clean:
        return picture * texture, inner
    texture *= 1 - canvas.between(-0.15, 0.35) * canvas.chance(0.5) * bump(from_pupil, canvas.scale(0.04, 0.25))
    slope_u, slope_v = canvas.rng.normal((0, 0.12), 0.16).tolist()  # the cornea focuses light on the far side
    light = np.clip(1 + slope_u * (canvas.u - centre_u) + slope_v * (canvas.v - centre_v), 0.5, 1.6)
    return picture * (texture * light), inner


def _pupil(canvas: Canvas, iris_tone: np.ndarray, in_pupil: np.ndarray) -> np.ndarray:
    scene, level = canvas.scene, float(iris_tone.mean())
    if scene.clean:
        return iris_tone * 0.15
    if canvas.chance(0.3 if scene.mouse else 0.04 if scene.colour else 0.12):
        glow = level * canvas.scale(1.3, 2.2) + canvas.scale(0.02, 0.5)  # retinal reflex, laser light or cataract
        tone = canvas.tone(np.array([1, 0.3, 0.25] if canvas.chance(0.5) else [0.9, 0.95, 0.9]) * glow, glow)
        dome = 1 + canvas.between(0, 0.25) * ramp(in_pupil - 0.15, 0.4)
        return tone * (dome + canvas.between(0, 0.1) * canvas.noise(0.6))
    share = canvas.between(0.5, 0.82) if canvas.chance(0.3) else canvas.between(0.03, 0.5)
    dark = min(level * share, 0.16) if scene.colour else level * share
    tone = canvas.tone(np.array([0.9, 1, 1.1]) * dark, dark, tint=0.1)
    if scene.colour and canvas.chance(0.1):  # a flash lights the lens, which looks blue-grey
        tone = canvas.tone(np.array([0.6, 0.85, 1]) * float(iris_tone[0, 0, 0]) * canvas.between(0.4, 0.95))
    return tone * (1 + canvas.between(0, 0.1) * canvas.noise(0.5))


def _surroundings(canvas: Canvas) -> np.ndarray:
    """Sky, windows and screens, mirrored in the cornea."""
    tone = canvas.tone([0.85, 0.95, 1.1], tint=0.08)
    light = np.full(canvas.size, canvas.scale(0.003, 0.07), np.float32)
    centre = canvas.scene.anatomy.discs(canvas.scene.pose)[1, :2]
    if canvas.chance(0.5 if canvas.scene.colour else 0.15):
        sky = ramp(canvas.noise(canvas.scale(0.25, 0.9)) - canvas.between(-0.3, 1), canvas.scale(0.2, 2))
        spot = centre + canvas.rng.normal((0, -0.25), 0.3)
        extent = canvas.radius(spot[0], spot[1], canvas.between(0.4, 1), canvas.between(0.2, 0.6))
        light += sky * ramp(1 - extent, 0.5) * canvas.scale(0.04, 0.5)
    for _ in range(int(canvas.rng.integers(1, 3)) * canvas.chance(0.45 if canvas.scene.colour else 0.15)):
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) + canvas.rng.normal(0, 0.25, (4, 2))
        pane = corners * (canvas.scale(0.05, 0.3), canvas.scale(0.05, 0.25)) + centre + canvas.rng.normal(0, 0.33, 2)
        bars = ramp(canvas.noise(canvas.scale(0.04, 0.2), 6, np.pi / 2) + canvas.between(0.3, 2.5), 0.8)
        light += canvas.strokes(pane[None], 0, canvas.scale(0.01, 0.05), filled=True) * bars * canvas.scale(0.08, 1)
    return tone * light


def paint_glints(canvas: Canvas) -> np.ndarray:
    """Mirror images of the lamps: single, scattered, in a ring, or right on the pupil's edge."""
    pupil, iris = canvas.scene.anatomy.discs(canvas.scene.pose)
    middle = iris[:2] * canvas.between(0.7, 1) + canvas.rng.normal(0, 0.2, 2)
    count, size, kind = int(canvas.rng.choice([0, 1, 1, 1, 2, 2, 3, 4])), canvas.scale(0.025, 0.14), canvas.rng.random()
    if kind < (0.04 if canvas.scene.colour else 0.2):
        ring = (*middle, *np.array([2, canvas.between(1.4, 2)]) * canvas.between(0.15, 0.8), canvas.between(0, 180))
        spots, size = ellipse.outline(ring, int(canvas.rng.integers(4, 13))), size * 0.6
    elif kind < 0.45:
        spots = ellipse.outline(pupil, 24)[canvas.rng.integers(24, size=count)] + canvas.rng.normal(0, 0.04, (count, 2))
    else:
        spots = middle + canvas.rng.normal(0, canvas.scale(0.08, 0.5), (count, 2))
    nearest = np.full(canvas.size, 30, np.float32)
    for u, v in spots:
        width = max(size * canvas.scale(0.7, 1.3), 0.5 * canvas.pixel)
        np.minimum(nearest, canvas.radius(u, v, width, width * canvas.scale(0.7, 1.4)), out=nearest)
    halo = canvas.scale(0.02, 0.35) * bump(nearest, canvas.between(1.5, 3.5))
    return (ramp(1 - nearest, canvas.between(0.4, 1.2)) + halo) * canvas.scale(0.4, 2)
