"""The shipped model's accuracy, with default settings: stills, the headset video, gaze, and rendered truth."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import Rows, main, seconds
from scipy.linalg import orthogonal_procrustes
from skimage.color import deltaE_ciede2000, rgb2lab

import eyenet
from eyenet import ellipse, files, window
from eyenet.batch import frames
from eyenet.batch.settings import Settings
from eyenet.cli import config
from eyenet.formats import columns
from eyenet.formats.labels import read_labels
from eyenet.formats.targets import read_targets
from eyenet.measure import eye_model, lids, recording, regression
from eyenet.measure import gaze as gazes
from eyenet.media.inputs import scan
from eyenet.media.photos import encode, read_photo
from eyenet.media.video import Recording
from eyenet.pipeline.detector import Detector
from eyenet.synthetic.recording import WIDE_OPEN, look_around, write_video
from eyenet.synthetic.render import render
from eyenet.synthetic.scenes import portrait
from eyenet.synthetic.swatches import plain_iris, save_forms

SETS = ("dark_ir", "pink_ir", "mouse", "portraits", "macro", "lashes", "headset")
FIGURES = ("pupil_iou", "within_5px", "iris_iou", "false_pupils", "wrong_but_ok")
LAB = [f"iris_lab_{axis}" for axis in "lab"]


def pupils(data: Path, scratch: Path) -> Rows:
    for name in SETS:
        scores = eyenet.evaluate(data / name, scratch / name).scores
        yield {"set": name, **{figure: scores.get(figure) for figure in FIGURES}}


def closures(data: Path, scratch: Path) -> Rows:
    """Runs of two or more closed frames, matched by overlap. Found runs mostly in unlabelled frames are ignored."""

    def runs(numbers: list[int]) -> list[set[int]]:
        return [
            set(run) for run in np.split(np.array(numbers), np.flatnonzero(np.diff(numbers) > 1) + 1) if len(run) > 1
        ]

    labels, table = read_labels(data / "headset"), eyenet.predict(data / "headset", scratch).frames("headset.mp4")
    truth = runs([label.frame for label in labels if label.status == "closed"])
    found, labelled = runs(table.filter(status="closed")["frame"].to_list()), {label.frame for label in labels}
    hits = [hit for run in found if (hit := any(run & other for other in truth)) or len(run & labelled) > len(run) / 2]
    yield {"precision": np.mean(hits), "recall": np.mean([any(run & other for other in found) for run in truth])}


def gaze(data: Path, scratch: Path) -> Rows:
    """The mean angle to nine targets, after one rigid alignment."""
    outcome, names = eyenet.predict(data / "gaze", scratch, focal_px=283), [one.name for one in scan(data / "gaze")]
    for name in names:
        vectors = outcome.frames(name).select(columns.GAZE).to_numpy()
        targets = [target for target in read_targets(data / "gaze/targets.csv", names) if target.applies_to(name)]
        seen = np.array([np.nanmedian(vectors[one.first_frame : one.last_frame + 1], 0) for one in targets])
        seen /= np.linalg.norm(seen, axis=1, keepdims=True)
        wanted = regression.vectors(np.array([target[-2:] for target in targets]))
        yield {
            "video": name,
            "error, deg": regression.apart_deg(seen @ orthogonal_procrustes(seen, wanted)[0], wanted).mean(),
        }


def _first_pass(path: Path) -> tuple[np.ndarray, gazes.Thumbnails, np.ndarray, eye_model.Lens]:
    """What `predict` hands to the gaze stage."""
    options, detector, (source,) = config.load("predict", ["input=.", "output=."]), Detector(), scan(path)
    settings = Settings.among(options)
    plan = frames.plan(detector, source, settings)
    part = frames.measure(detector, None, source, settings, plan, [], Path())
    return part.samples[:, 0], part.thumbnails, plan.downs[0], eye_model.Lens(*(np.array(plan.size[::-1]) - 1) / 2)


def hard_frames(data: Path, scratch: Path) -> Rows:
    """On headset.mp4. The reference for a hard frame is the gaze of its labelled pupil, through the same eye model."""
    labels = read_labels(data / "headset")
    samples, thumbnails, down, lens = _first_pass(labels[0].path)
    whole_s = seconds(eyenet.predict, labels[0].path, scratch, workers=1)
    yield {
        "share of predict's time, %": 100
        * seconds(recording.analyse, samples, thumbnails, down, lens, recording.Scale(None, None), [])
        / whole_s
    }
    free, bound = (gazes.estimate(samples, given, down, lens) for given in (None, thumbnails))
    model = eye_model.EyeModel(**free.facts["stretches"][0]["eye_model"])
    hard = [
        one
        for one in labels
        if one.pupil.known and free.source[one.frame] and not gazes.is_confident(samples[one.frame])
    ]
    truth, numbers = model.solve(lens, np.array([one.pupil for one in hard]))[0], [one.frame for one in hard]
    errors = {
        name: regression.apart_deg(found.vectors[numbers], truth).mean()
        for name, found in (("free", free), ("tree", bound))
    }
    yield {"hard frames": len(hard), **{f"{name}, deg": error for name, error in errors.items()}}
    own = bound.facts["stretches"][0]["lid_gaze"]
    yield {"iris": "as recorded", "lids, deg": own["error_deg"], "mean guess, deg": own["mean_guess_error_deg"]}

    # Lids alone: the labelled iris is painted over before the network sees the frame, in a window that never moves.
    easy = {one.frame: one for one in labels[::3] if one.iris.known and gazes.is_confident(samples[one.frame])}
    detector, poses = Detector(), []
    home = np.median([one.iris[:3] for one in easy.values()], 0) * (1, 1, 1.9)
    for number, (image, _) in enumerate(Recording(labels[0].path)):
        if number in easy:
            cover = ellipse.coverage(easy[number].iris, image.shape[:2]) > 0.5
            poses.append(
                detector.lids(
                    [np.where(cover & _between_lids(detector, image, home), 110, image).astype(np.uint8)], home[None]
                )
            )
    seen = np.concatenate(poses)
    seen["iris"] = np.nan
    margins = np.concatenate([lids.margins(one[None], down[None]) for one in seen])
    known = np.isfinite(margins).all((1, 2, 3))
    by_lids = regression.learn_lid_gaze(
        margins[known].reshape(known.sum(), -1, 2) @ down, free.vectors[list(easy)][known]
    )
    yield {"iris": "painted over", "lids, deg": by_lids.error_deg, "mean guess, deg": by_lids.mean_guess_error_deg}


def _between_lids(detector: Detector, image: np.ndarray, home: np.ndarray) -> np.ndarray:
    opening = detector.lids([image], home[None])["opening"][0]
    return window.paste(opening, home, np.s_[0 : image.shape[0], 0 : image.shape[1]]) > 127


def rendered(data: Path, scratch: Path) -> Rows:
    eyes = [render(portrait(seed, (240, 320), 64 + seed, colour=bool(seed % 2))) for seed in range(100)]
    found, truth = (
        np.concatenate(Detector().photos([eye.image for eye in eyes], 1))["pupil"],
        np.array([eye.pupil for eye in eyes]),
    )
    yield {
        "check": "clean pupils: diameter bias, %",
        "figure": 100 * np.mean(ellipse.diameter(found) / ellipse.diameter(truth) - 1),
    }
    yield {"check": "clean pupils: centre error, px", "figure": np.hypot(*(found - truth)[:, :2].T).mean()}
    for seed, distance in enumerate(np.linspace(1.5, 1.9, 6)):
        anatomy = replace(WIDE_OPEN.anatomy, limbus_distance=distance, pupil_depth=0.02 * seed)
        scenes = look_around(1000, replace(WIDE_OPEN, anatomy=anatomy, look=seed), 40, seed)[::10]
        scenes = [scene for scene in scenes if not scene.pose.closure]
        write_video(path := scratch / f"{seed}.mp4", (render(scene).image for scene in scenes))
        table = eyenet.predict(path, scratch / str(seed), workers=1).frames(path.name)
        errors = regression.apart_deg(
            table.select(columns.GAZE).to_numpy(), np.array([one.pose.gaze for one in scenes])
        )
        sizes = table["pupil_corrected_px"].to_numpy() / [scene.pose.pupil_ratio for scene in scenes]
        spread = 100 * np.nanstd(sizes) / np.nanmean(sizes)
        yield {"sequence": seed, "gaze error, deg": np.nanmean(errors), "SD of corrected size, %": spread}


def colour(data: Path, scratch: Path) -> Rows:
    """CIEDE2000. The forms are those of each photo of closeups."""
    colours = np.array([(95, 125, 160), (100, 120, 80), (120, 75, 40), (60, 38, 28), (130, 135, 140)] * 4)
    for seed, one in enumerate(colours):
        files.write(scratch / f"plain/{seed}.png", encode(plain_iris(portrait(seed, (600, 800), 320), one)))
    gaps = deltaE_ciede2000(
        eyenet.predict(scratch / "plain", scratch / "out").photos().select(LAB).to_numpy(), rgb2lab(colours / 255)
    )
    yield {"check": "rendered irises of known colour", "mean": gaps.mean(), "worst": gaps.max()}
    gaps = []
    for source in scan(data / "closeups"):
        save_forms(read_photo(source.path).as_bytes(), scratch / source.name)
        lab = (
            eyenet.predict(scratch / source.name, scratch / f"{source.name}-out", masks=False)
            .photos()
            .select(LAB)
            .to_numpy()
        )
        gaps.append(max(deltaE_ciede2000(lab, one[None].repeat(len(lab), 0)).max() for one in lab))
    yield {"check": "one photo in six forms: the furthest pair", "mean": np.mean(gaps), "worst": np.max(gaps)}


if __name__ == "__main__":
    main(pupils, closures, gaze, hard_frames, rendered, colour)
