import json
from contextlib import suppress

import numpy as np
import pytest
from eyes import save
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from eyenet import InputError, ellipse
from eyenet.ellipse import Ellipse
from eyenet.formats.labels import read_labels
from eyenet.formats.masks import encode_mask

SIZE = (120, 160)
PUPIL, IRIS = Ellipse(80.3, 58.6, 36, 28, 30), Ellipse(79, 60, 90, 84, 10)
IN_PUPIL, IN_IRIS = (ellipse.coverage(shape, SIZE) > 0.5 for shape in (PUPIL, IRIS))
POLYGON = ellipse.outline(PUPIL, 40) + 0.5  # the tools count from the first pixel's corner
HEADER = "source,pupil_x_px,pupil_y_px,pupil_major_px,pupil_minor_px,pupil_angle_deg"


def coco(segmentation, name="Pupil", width=160):
    images, annotation = (
        [{"id": 1, "file_name": "eye.png", "width": width, "height": 120}],
        {"image_id": 1, "category_id": 7},
    )
    return json.dumps(
        {
            "images": images,
            "categories": [{"id": 7, "name": name}],
            "annotations": [{**annotation, "segmentation": segmentation}],
        }
    )


def cvat(shape):
    return f'<annotations><image name="eye.png" width="160" height="120">{shape}</image></annotations>'


def runs(flat):
    return np.diff(np.flatnonzero(np.diff(flat, prepend=False, append=not flat[-1])), prepend=0).tolist()


def deeplabcut():
    names = ",".join(f"pupil{at},pupil{at}" for at in range(8))
    header = f"scorer,,{',me' * 16}\nbodyparts,,,{names}\ncoords,,{',x,y' * 8}"
    return f"{header}\nlabeled-data,v,eye.png,{','.join(map(str, ellipse.outline(PUPIL, 8).ravel()))}\n"


PACKED = coco_mask.encode(np.asfortranarray(IN_PUPIL, np.uint8))["counts"].decode()
BOXED = str(runs(IN_PUPIL[30:85, 50:110].ravel()))[1:-1]
TEXTS = {
    "labels.csv": f"{HEADER}\neye.png,80.3,58.6,36,28,30\n",
    "polygon.json": coco([POLYGON.ravel().tolist()]),
    "packed.json": coco({"size": SIZE, "counts": PACKED}),
    "runs.json": coco({"size": SIZE, "counts": runs(IN_PUPIL.T.ravel())}),
    "ellipse.xml": cvat('<ellipse label="PUPIL" cx="80.8" cy="59.1" rx="14" ry="18" rotation="120"/>'),
    "polygon.xml": cvat(f'<polygon label="pupil" points="{";".join(f"{x},{y}" for x, y in POLYGON)}"/>'),
    "mask.xml": cvat(f'<mask label="pupil" left="50" top="30" width="60" height="55" rle="{BOXED}"/>'),
    "eye.json": json.dumps(
        {"imagePath": "..\\old\\eye.png", "shapes": [{"label": "pupil", "points": POLYGON.tolist()}]}
    ),
    "labels/eye.txt": "0 " + " ".join(map(str, (POLYGON / SIZE[::-1]).ravel())),
    "CollectedData_me.csv": deeplabcut(),
}


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "eye.png", np.zeros(SIZE, np.uint8))
    (tmp_path / "labels").mkdir()
    (tmp_path / "data.yaml").write_text("names: [Pupil]")
    return tmp_path


@pytest.mark.parametrize("name", TEXTS)
def test_every_format_gives_the_same_pupil(folder, name):
    (folder / name).write_text(TEXTS[name])
    (label,) = read_labels(folder)
    assert label.pupil[:4] == pytest.approx(PUPIL[:4], abs=0.45)
    assert ellipse.iou(label.pupil, PUPIL) > 0.96
    assert not label.iris.known and label.opening is None


@pytest.mark.parametrize("kind", ["binary", "ids", "palette", "colour"])
def test_masks_give_whole_outlines_behind_a_lid(folder, kind):
    parts = (1 + IN_IRIS + IN_PUPIL).astype(np.uint8)
    parts[:49] = 0
    colours = np.array([(0, 0, 0), (255, 255, 255), (0, 255, 0), (255, 0, 0)], np.uint8)
    path = save(
        folder / "masks/eye.png", {"binary": (parts == 3) * np.uint8(255), "colour": colours[parts]}.get(kind, parts)
    )
    if kind == "palette":
        path.write_bytes(encode_mask(parts))
    (label,) = read_labels(
        folder, {"255": "sclera", "0-255-0": "iris", "255-0-0": "pupil"} if kind == "colour" else None
    )
    assert ellipse.iou(label.pupil, PUPIL) > 0.94
    assert kind == "binary" or ellipse.iou(label.iris, IRIS) > 0.94


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + HEADER.upper().replace(",", ";") + "\r\neye.png;80,3;58,6;36;28;30\r\n;;;;;\r\n",
        "My labels\n\n" + HEADER.replace(",", "\t").replace("_", " ") + "\n\n eye.png \t80.3\t58.6\t36\t28\t30",
        HEADER + ',status\n"./eye.png","80.3",58.6,28,36,120,OK\nlost.png,,,,,,unsure\n',
    ],
)
def test_a_table_from_a_spreadsheet_reads_the_same(folder, text):
    (folder / "labels.csv").write_bytes(text.encode())
    assert [label.pupil for label in read_labels(folder)] == [pytest.approx(PUPIL)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("labels.csv", f"{HEADER}\ngone.png,1,2,3,3,0", "line 2: its image .*gone.png is missing"),
        ("labels.csv", f"{HEADER}\neye.png,1,two,3,3,0", "pupil_y_px is 'two'"),
        ("a.json", coco([POLYGON.ravel().tolist()], width=320), "eye.png as 320x120, but it is 160x120"),
        ("a.json", coco([POLYGON.ravel().tolist()], name="Eye"), "classes='{Eye:pupil}'"),
    ],
)
def test_a_wrong_label_is_named(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_labels(folder)


@pytest.mark.parametrize("name", TEXTS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    st.floats(0, 1),
    st.integers(0, 12),
    st.sampled_from(["", ",", '"', "-", "9e99", "nan", "\n", "\0", "[]", "99999", "é"]),
)
def test_damaged_labels_raise_only_input_errors(folder, name, place, lost, added):
    at = int(place * len(TEXTS[name]))
    (folder / name).write_text(TEXTS[name][:at] + added + TEXTS[name][at + lost :])
    with suppress(InputError):
        assert all(label.says_something for label in read_labels(folder))
