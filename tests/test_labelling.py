import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from eyes import save
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from eyenet import ellipse
from eyenet.formats.labels import find_labels, read_labels
from eyenet.labelling.server import create_app
from eyenet.labelling.store import Store
from eyenet.pipeline.detector import Detector
from eyenet.synthetic.render import render
from eyenet.synthetic.scenes import portrait

LABEL = {"status": "ok", "pupil": [80, 60, 30, 28, 15]}
BROWSER, DRIVER = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")


@pytest.fixture
def truth(tmp_path):
    eyes = [render(portrait(seed)) for seed in range(3)]
    for name, eye in zip("abc", eyes, strict=True):
        save(tmp_path / f"{name}.png", eye.image)
    return eyes


def client_of(folder):
    app, root = create_app(Store(folder, find_labels(folder)), ["a.png", "b.png"], Detector(), {}, "")
    return app.test_client(), root


def put(client, path, label, version=None, **options):
    return client.put(path, json={"eyes": [label], "version": version or client.get(path).json["version"]}, **options)


def test_a_rows_mask_is_shown_as_its_label(truth, tmp_path):
    (tmp_path / "labels.csv").write_text("source\na.png\n")
    save(tmp_path / "masks/a.png", (ellipse.coverage(truth[0].pupil, (120, 160)) > 0.5).astype(np.uint8) * 255)
    client, root = client_of(tmp_path)
    assert client.get(f"{root}labels/0").json["eyes"][0]["pupil"][:4] == pytest.approx(truth[0].pupil[:4], abs=0.7)


def test_other_sites_are_refused(truth, tmp_path):
    client, root = client_of(tmp_path)
    assert client.get(f"{root}images/0", headers={"Host": "localhost:9000"}).status_code == 200
    assert client.get(f"{root}images/0", headers={"Host": "rebound.example"}).status_code == 403
    assert client.get("/images/0").status_code == 404
    assert put(client, f"{root}labels/0", LABEL, headers={"Origin": "http://other.example"}).status_code == 403
    assert put(client, f"{root}labels/0", {**LABEL, "pupil": [1, 2, -3, 4, 5]}).status_code == 400
    assert not (tmp_path / "labels.csv").exists()


def test_a_second_tab_overwrites_nothing(truth, tmp_path):
    (first, root), (second, other_root) = client_of(tmp_path), client_of(tmp_path)
    stale = second.get(f"{other_root}labels/0").json["version"]
    put(first, f"{root}labels/0", LABEL)
    assert put(second, f"{other_root}labels/0", {"status": "closed"}, stale).status_code == 409
    put(second, f"{other_root}labels/1", {"status": "closed"})
    assert [label.status for label in read_labels(tmp_path)] == ["ok", "closed"]


def test_a_users_own_rows_and_columns_stay(truth, tmp_path):
    (tmp_path / "labels.csv").write_text(
        original := "Study 4\nSource;Pupil_X_px;Pupil_Y_px;Note\na.png;1,5;2;odd\nb.png;3,5;4;\n"
    )
    client, root = client_of(tmp_path)
    put(client, f"{root}labels/0", LABEL)
    assert {label.path.name: label.pupil.x for label in read_labels(tmp_path)} == {"a.png": 80, "b.png": 3.5}
    assert "odd" in (tmp_path / "labels.csv").read_text()
    assert next(tmp_path.glob("labels.before-*.csv")).read_text() == original


def test_labels_in_another_format_are_carried_into_the_table(truth, tmp_path):
    save(tmp_path / "masks/b.png", (ellipse.coverage(truth[1].pupil, (120, 160)) > 0.5) * np.uint8(255))
    client, root = client_of(tmp_path)
    put(client, f"{root}labels/0", LABEL)
    assert {label.path.name for label in read_labels(tmp_path)} == {"a.png", "b.png"}


@pytest.fixture
def server(truth, tmp_path):
    words = [sys.executable, "-m", "eyenet", "label", f"data={tmp_path}", "port=0", "browser=false"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        yield process, re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
        process.kill()


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    for word in (
        "--headless",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--window-size=1280,860",
    ):
        options.add_argument(word)
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@pytest.mark.skipif(not (BROWSER and DRIVER), reason="needs Chromium and chromedriver")
def test_labelling_in_chromium(server, browser, truth, tmp_path):
    def settle():
        WebDriverWait(browser, 60, 0.02).until(
            lambda _: browser.execute_script("return document.body.dataset.busy") == "false"
        )
        return {label.path.stem: label for label in find_labels(tmp_path)}

    def press(key):
        ActionChains(browser).send_keys(key).perform()
        return settle()

    def point_at(point, actions):
        view = browser.execute_script("return import('./static/stage.js').then(stage => stage.view)")
        offset = (np.array(point) - (view["x"], view["y"])) * view["scale"]
        return actions.move_to_element_with_offset(browser.find_element("id", "shapes"), *offset.round().tolist())

    def click(points):
        for point in points:
            point_at(point, ActionChains(browser, 0)).click().perform()
        return settle()

    browser.get(server[1])
    assert settle() == {}
    assert ellipse.iou(press(Keys.ENTER)["a"].pupil, truth[0].pupil) > 0.95

    centre = np.array(truth[1].pupil[:2])
    point_at(centre + 5, point_at(centre, ActionChains(browser, 0)).click_and_hold()).release().perform()
    dragged = settle()["b"]
    assert dragged.pupil[:2] == pytest.approx(centre + 5, abs=0.5)
    assert not dragged.iris.known, "its guess was never confirmed"
    assert "b" not in press("z")

    drawn = ellipse.Ellipse(*centre, 50, 38, 20)
    assert ellipse.iou(click(ellipse.outline(drawn, 7))["b"].pupil, drawn) > 0.97
    press("3")
    assert len(click(centre + np.array([(-50, 0), (0, -30), (50, 0), (0, 30)]))["b"].opening) == 4
    press(Keys.RIGHT)
    assert set(settle()) == {"a", "b"}
    assert press("c")["c"].status == "closed"

    server[0].kill()
    assert press("n")["c"].status == "closed"
    assert "Not saved" in browser.find_element("id", "message").text
