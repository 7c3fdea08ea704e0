from dataclasses import replace

import cv2
import numpy as np
import pytest
from eyes import save
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

import eyenet
from eyenet import ellipse
from eyenet.measure import srgb
from eyenet.synthetic.render import render
from eyenet.synthetic.scenes import portrait
from eyenet.synthetic.swatches import plain_iris, save_forms

LAB = ["iris_lab_l", "iris_lab_a", "iris_lab_b"]
SCENE = portrait(3, (480, 640), 250)


def measure(folder, **options):
    return eyenet.predict(folder, folder.parent / "out", overwrite=True, workers=1, **options).photos()


def test_known_colours_are_found_behind_lashes_and_reflections(tmp_path):
    colours = np.array([(95, 125, 160), (100, 120, 80), (120, 75, 40), (60, 38, 28)])
    for seed, colour in enumerate(colours):
        save(tmp_path / f"in/{seed}.png", plain_iris(portrait(seed, (480, 640), 250), colour))
    table = measure(tmp_path / "in")
    assert deltaE_ciede2000(table.select(LAB).to_numpy(), rgb2lab(colours / 255)).max() < 1
    assert table["blue_brown_score"][[0, 2]].to_list() == pytest.approx([1, -1], abs=0.05)
    assert table["heterochromia_de2000"].max() < 1


def test_a_ring_of_another_colour_is_heterochromia(tmp_path):
    image, (pupil, iris) = plain_iris(SCENE, (95, 125, 160)), SCENE.ellipses()
    share = 0.6 + 0.4 * iris.major / pupil.major
    inner = (
        ellipse.coverage(pupil._replace(major=pupil.major * share, minor=pupil.minor * share), image.shape[:2]) > 0.5
    )
    image[inner] = plain_iris(SCENE, (140, 100, 50))[inner]
    row = measure(save(tmp_path / "in/eye.png", image).parent).row(0, named=True)
    assert row["heterochromia_de2000"] == pytest.approx(
        deltaE_ciede2000(*rgb2lab(np.array([(95, 125, 160), (140, 100, 50)]) / 255)), rel=0.1
    )


def test_one_photo_in_every_form_has_one_colour(tmp_path):
    save_forms(render(SCENE).image, tmp_path / "in")
    lab = measure(tmp_path / "in").select(LAB).to_numpy()
    assert len(lab) == 6
    assert np.linalg.norm(lab[:, None] - lab, axis=2).max() < 1


def test_grey_and_pink_photos_have_no_colour(tmp_path):
    grey = render(replace(SCENE, colour=False)).image
    save(tmp_path / "in/grey.jpg", np.dstack([grey] * 3))
    save(tmp_path / "in/pink.jpg", (255 * (grey[..., None] / 255) ** np.array([0.5, 1.1, 0.7])).astype(np.uint8))
    table = measure(tmp_path / "in")
    assert table["status"].to_list() == ["ok", "ok"]
    assert table["iris_lab_l"].count() == 0


def test_a_grey_patch_undoes_a_cast(tmp_path):
    image = plain_iris(SCENE, (100, 120, 80))
    image[:30, :30] = 128
    gains = np.array([1.25, 0.95, 0.76])
    save(
        tmp_path / "in/eye.png",
        (srgb.balanced(image / np.float32(255), gains).clip(0, 1) * 255).round().astype(np.uint8),
    )
    table = measure(tmp_path / "in", white_balance=[0, 0, 30, 30])
    assert deltaE_ciede2000(table.select(LAB).to_numpy()[0], rgb2lab(np.array([100, 120, 80]) / 255)) < 1
    assert table["white_balance_red_ratio"][0] == pytest.approx(0.95 / 1.25, rel=0.03)
    assert measure(tmp_path / "in", white_balance="sclera")["white_balance_red_ratio"][0] < 0.85


def test_blurred_and_clipped_irises_are_flagged(tmp_path):
    image = plain_iris(SCENE, (95, 125, 160))
    save(tmp_path / "in/a.png", image)
    save(tmp_path / "in/b.png", cv2.GaussianBlur(image, (0, 0), 7))
    save(tmp_path / "in/c.png", plain_iris(SCENE, (120, 170, 255)))
    flags = measure(tmp_path / "in")["colour_flags"].to_list()
    assert flags[0] is None and "blurred" in flags[1] and "clipped" in flags[2]


def test_cutouts_and_strips_hold_only_iris(tmp_path):
    measure(save(tmp_path / "in/eye.png", plain_iris(SCENE, (95, 125, 160))).parent, cutouts=True, strips=True)
    cutout, strip, valid = (
        np.array(Image.open(tmp_path / "out" / name))
        for name in ("cutouts/eye.png.eye0.png", "strips/eye.png.eye0.png", "strips/eye.png.eye0.valid.png")
    )
    for pixels in (cutout[cutout[..., 3] > 0, :3], strip[valid > 0]):
        assert len(pixels) > 10_000
        assert np.mean(np.abs(pixels - np.array([95, 125, 160])).max(1) < 20) > 0.98
