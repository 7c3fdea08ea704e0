"""What surrounds the eyeball: skin or fur, lids, lashes, brows, and things that could be taken for an eye."""

import numpy as np

from eyenet.synthetic.canvas import Canvas, blend, bump, ramp

SKIN_TONES = np.array(
    [
        [0.96, 0.82, 0.76],
        [0.90, 0.70, 0.60],
        [0.82, 0.60, 0.46],
        [0.68, 0.46, 0.32],
        [0.48, 0.31, 0.22],
        [0.28, 0.18, 0.14],
    ]
)


def paint_skin(canvas: Canvas) -> np.ndarray:
    anatomy = canvas.scene.anatomy
    rgb = SKIN_TONES[canvas.rng.integers(len(SKIN_TONES))] * canvas.scale(0.8, 1.1)
    tone = canvas.tone(rgb, canvas.between(0.42, 0.95), tint=0.04)
    near = ramp(1.15 - np.abs(canvas.across), 0.5)
    relief = canvas.between(0.02, 0.16) * canvas.noise(canvas.scale(1.5, 4))
    relief += canvas.between(0, 0.05) * canvas.noise(0.5, 2)
    relief += canvas.scale(0.004, 0.06) * canvas.noise(canvas.scale(0.04, 0.15), canvas.scale(1, 3))
    relief -= canvas.between(0, 0.4) * bump(canvas.radius(*anatomy.middle, anatomy.half_width * 1.3, 2), 1)
    wobble = canvas.noise(1.5) * canvas.between(0.02, 0.1)
    crease = canvas.above + wobble - canvas.between(0.15, 1) - canvas.scene.pose.closure * canvas.between(0.3, 1.2)
    relief -= (canvas.between(0, 0.6) * bump(crease, canvas.scale(0.03, 0.18)) + 0.15 * bump(crease, 0.5)) * near
    relief -= canvas.between(0, 0.25) * bump(canvas.below + wobble - canvas.between(0.4, 1.3), 0.2) * near
    wrinkles = canvas.noise_at(canvas.u * 5, (canvas.outside + wobble) * canvas.scale(15, 50))
    relief += canvas.scale(0.005, 0.08) * wrinkles * bump(canvas.outside, 1.5)
    picture = tone * np.maximum(1 + relief, 0.1)
    if canvas.scene.colour:
        picture[0] *= 1 + canvas.between(0, 0.06) * canvas.noise(1.5)
    if canvas.chance(0.2):
        shadow = canvas.tone(canvas.rng.random(3) * canvas.scale(0.2, 0.9))
        blend(picture, shadow, bump(canvas.outside, canvas.scale(0.3, 1.3)) * near * canvas.between(0.3, 0.9))
    _margins(canvas, picture, tone, near)
    if canvas.chance(0.35):
        sheen = np.clip(canvas.noise(1.2), 0, 1) * ramp(canvas.noise(canvas.scale(0.04, 0.3)) - 0.8, 1.5)
        picture += sheen * canvas.scale(0.04, 0.45)
    _brow(canvas, picture, tone)
    return picture


def _margins(canvas: Canvas, picture: np.ndarray, tone: np.ndarray, near: np.ndarray) -> None:
    """The pale rim of the lower lid, and the dark line of lash roots or eyeliner."""
    rim = canvas.between(0.05, 0.25)
    paint = tone * canvas.tone([1.08, 0.9, 0.9]) * canvas.between(0.8, 1.25)
    blend(picture, paint, ramp(rim - np.abs(canvas.below), 0.08) * near * 0.8)
    liner = canvas.chance(0.25)
    upper = canvas.between(0.7, 0.97) if liner else canvas.between(0.1, 0.85 if canvas.scene.colour else 0.6)
    picture *= 1 - upper * near * bump(canvas.above - 0.03, canvas.scale(0.05, 0.35 if liner else 0.18))
    if canvas.scene.colour and canvas.chance(0.35):  # from afar, lashes merge into one dark band
        band = ramp(canvas.scale(0.12, 0.45) - np.abs(canvas.above), canvas.scale(0.1, 0.4))
        picture *= 1 - canvas.between(0.6, 0.92) * near * band * (canvas.below < 0)
    lower = canvas.between(0, 0.9 if liner else 0.3)
    picture *= 1 - lower * near * bump(canvas.below - rim * canvas.between(0, 1.3), canvas.scale(0.04, 0.16))


def _brow(canvas: Canvas, picture: np.ndarray, tone: np.ndarray) -> None:
    u, v = canvas.scene.anatomy.middle
    height, thickness, bend = canvas.between(2.3, 4.5), canvas.between(0.15, 0.45), canvas.between(0.02, 0.12)
    along = canvas.rng.uniform(-3.6, 3.2, 140)
    roots = np.column_stack([u + along, v - height + bend * along**2 + canvas.rng.normal(0, thickness, 140)])
    paths = canvas.hairs(roots, canvas.rng.normal(-0.5 + 0.2 * along, 0.25), canvas.between(0.5, 1.1), 0.5)
    band = bump(canvas.v - v + height - bend * (canvas.u - u) ** 2, 1.6 * thickness) * ramp(
        3.4 - abs(canvas.u - u), 1.5
    )
    cover = np.maximum(canvas.strokes(paths, 0.035), band * canvas.between(0.1, 0.9))
    blend(picture, tone * canvas.scale(0.08, 0.7), cover)


def paint_fur(canvas: Canvas) -> np.ndarray:
    angle, grain = canvas.between(0, np.pi), canvas.scale(0.03, 0.14)
    coat = canvas.noise(grain, canvas.scale(3, 10), angle)
    parted = canvas.noise(grain * 1.5, canvas.scale(3, 8), angle + canvas.between(-0.9, 0.9))
    blend(coat, parted, ramp(canvas.noise(2), 1.5))
    ring = canvas.noise_at(canvas.u * 9, canvas.outside * (5 / grain))
    blend(coat, ring, bump(canvas.outside, canvas.scale(0.1, 0.7)))
    relief = canvas.scale(0.08, 0.5) * coat + canvas.between(0.1, 0.5) * canvas.noise(canvas.scale(1.5, 5))
    picture = canvas.tone(np.array([1, 0.92, 0.85]) * canvas.scale(0.15, 1.1)) * np.exp(relief)
    rim = ramp(canvas.scale(0.05, 0.5) - canvas.outside + 0.03 * coat, canvas.scale(0.08, 0.6))
    blend(picture, canvas.tone(canvas.scale(0.06, 0.5)) * (1 + 0.15 * ring), rim * canvas.between(0.4, 1))
    picture *= 1 - canvas.between(0.2, 0.8) * bump(canvas.outside, canvas.scale(0.03, 0.12))
    picture += bump(canvas.outside - 0.06, 0.06) * ramp(canvas.noise(0.08, 2) - 1.2, 0.6) * canvas.between(0, 0.8)
    return picture


def paint_clutter(canvas: Canvas, picture: np.ndarray) -> None:
    """Nostrils, moles, hair and the room behind the head, all clear of the eye."""
    u, v = canvas.scene.anatomy.middle
    clear = ramp(canvas.outside - 0.8, 0.6)
    for _ in range(int(canvas.rng.integers(0, 4))):
        spot, width = canvas.rng.normal((u, v), 4), canvas.scale(0.1, 1.3)
        blob = canvas.radius(spot[0], spot[1], width, width * canvas.scale(0.5, 2))
        paint = canvas.tone(canvas.scale(0.02, 0.3) if canvas.chance(0.8) else 1.2, tint=0.15)
        blend(picture, paint, ramp(1 - blob, canvas.scale(0.15, 1.2)) * clear)
    if canvas.chance(0.55):
        turn, reach = canvas.between(0, 2 * np.pi), canvas.between(3, 8)
        beyond = (canvas.u - u) * float(np.cos(turn)) + (canvas.v - v) * float(np.sin(turn)) - reach + canvas.noise(5)
        room = canvas.noise(canvas.scale(0.08, 3), canvas.scale(1, 10), turn + np.pi / 2)
        shapes = ramp(canvas.noise(canvas.scale(0.7, 4)), canvas.scale(0.05, 2))
        paint = canvas.tone(canvas.scale(0.02, 0.9), tint=0.25) * np.exp(canvas.between(0, 0.6) * room - shapes)
        blend(picture, paint, ramp(beyond, canvas.scale(0.1, 2)) * clear)


def paint_lashes(canvas: Canvas, picture: np.ndarray) -> None:
    scene, rng = canvas.scene, canvas.rng
    mascara = canvas.chance(0.25)
    paint = canvas.tone(np.array([1, 0.8, 0.7]) * canvas.scale(0.02, 0.12 if mascara or scene.colour else 0.45))
    # Upper lashes point up, or hang over the eye when they are straight or the lid is low.
    hanging = not scene.clean and canvas.between(0, 1) < 0.22 + 0.7 * scene.pose.closure
    rows = [(0, rng.integers(25, 90), canvas.scale(0.3, 1.2)), (1, rng.integers(8, 40), canvas.scale(0.15, 0.6))]
    if hanging and canvas.chance(0.4):  # a curtain, through which the pupil only glimmers
        rows.append((0, rng.integers(60, 150), canvas.between(0.6, 1.4)))
    for lid, count, length in rows:
        across = rng.uniform(-0.95, 0.95, count)
        u = scene.anatomy.middle[0] + across * scene.anatomy.half_width
        v = scene.anatomy.lids(u, scene.pose.closure)[lid] + (0.18 if lid else -0.06) + rng.normal(0, 0.03, count)
        down = 1 if lid or hanging else -1
        fan = across * canvas.between(0.3, 1.1) + canvas.between(-0.5, 0.5) + rng.normal(0, 0.18, count)
        curl = canvas.between(-0.3, 1.2) * fan
        lengths = length * rng.uniform(0.4, 1, count) * (0.75 if down > lid else 1)
        paths = canvas.hairs(np.column_stack([u, v]), down * (np.pi / 2 - fan - curl / 2), lengths, down * curl)
        width = canvas.scale(0.03, 0.07) if mascara else canvas.scale(0.012, 0.04)
        blend(picture, paint, canvas.strokes(paths, width, canvas.scale(0.005, 0.04)) * canvas.between(0.6, 1))


def paint_whiskers(canvas: Canvas, picture: np.ndarray) -> None:
    count = int(canvas.rng.integers(1, 14))
    roots = canvas.rng.normal(canvas.rng.normal(0, 4, 2), 1, (count, 2))
    angle = canvas.rng.normal(canvas.between(0, 2 * np.pi), 0.5, count)
    paths = canvas.hairs(roots, angle, canvas.between(3, 9), canvas.between(-0.6, 0.6))
    blend(picture, canvas.between(0.4, 1.2), canvas.strokes(paths, canvas.scale(0.015, 0.06), canvas.scale(0.01, 0.06)))


def paint_spectacles(canvas: Canvas, picture: np.ndarray) -> None:
    centre = canvas.rng.normal(canvas.scene.anatomy.middle, 0.7)
    turn, squareness = np.linspace(0, 2 * np.pi, 40), canvas.between(0.5, 1)
    ring = np.column_stack([np.cos(turn), np.sin(turn)])
    rim = np.sign(ring) * np.abs(ring) ** squareness * (canvas.between(3.2, 4.8), canvas.between(1.9, 3.4)) + centre
    frame = canvas.strokes(rim[None], canvas.scale(0.08, 0.6), canvas.scale(0.01, 0.12))
    blend(picture, canvas.tone(canvas.scale(0.03, 1), tint=0.25), frame)
    for _ in range(int(canvas.rng.integers(0, 3))):
        spot, width = canvas.rng.normal(centre, 1.2), canvas.scale(0.12, 1.2)
        glare = ramp(1 - canvas.radius(spot[0], spot[1], width, width * canvas.scale(0.4, 1.5)), canvas.scale(0.1, 1))
        picture += canvas.tone(min(1, canvas.scale(0.05, 0.4) / width), tint=0.2) * glare
