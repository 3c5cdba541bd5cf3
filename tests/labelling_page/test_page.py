"""The real page, in headless Chromium."""

import io
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pointmatch import read_scan
from pointmatch.io.clicks import read_clicks
from tests.commands.running import predicted
from tests.labelling_page.driving import pixel_of, until
from tests.scenes import landscape
from tests.viz.looking import colour_of, share

pytest.importorskip("viser")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
STEM, ODD = '<img src=x onerror="alert(1)">', "<u>tree</u>, ../x"


@pytest.fixture
def app(start, monkeypatch):
    from pointmatch.labelling.page.app import App

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    Path("train/a.laz").rename(f"train/{STEM}.laz")
    Path("clicks/a.txt").unlink()
    with closing(App(start("train", "--clicks", "clicks"), 0)) as app:
        yield app


@pytest.fixture
def page(app):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(viewport={"width": 760, "height": 700}, reduced_motion="reduce")
        page.set_default_timeout(60_000)
        yield page


def opened(page, app):
    page.goto(app.server.url)
    page.wait_for_selector("#legend")
    tab = app.tabs[max(app.tabs)]
    page.locator(".mantine-Notification-closeButton").click()  # of software WebGL
    until(lambda: np.allclose(tab.client.camera.position, tab.view.camera, atol=0.01))
    return tab


def says(page, text, part="#banner", seconds=30):
    from playwright.sync_api import expect

    expect(page.locator(part)).to_contain_text(text, timeout=1000 * seconds)


def test_a_click_on_a_roof_reaches_its_file(app, page):
    (xyz, codes), tab = landscape(), opened(page, app)
    page.mouse.click(*pixel_of(page, tab, xyz[codes == 6].mean(axis=0)))
    says(page, "Saved a click on")
    (click,) = read_clicks(Path(f"clicks/{STEM}.txt"))
    assert codes[(read_scan(f"train/{STEM}.laz").xyz == click.xyz).all(axis=1)].tolist() == [6]


@pytest.mark.slow
def test_from_the_first_click_to_the_export(app, page):
    (xyz, codes), path = landscape(), Path(f"clicks/{STEM}.txt")
    points = read_scan(f"train/{STEM}.laz").xyz
    tab, roof = opened(page, app), xyz[codes == 6].mean(axis=0)

    def last():
        """The last click's name, and the true code of the point that has just its coordinates."""
        click = read_clicks(path)[-1]
        return click.name, *codes[(points == click.xyz).all(axis=1)]

    def typed(text):
        """On a busy machine, a single change of a box may never reach the server."""
        for each in ("", text):
            page.locator("form input").fill(each)
            page.wait_for_timeout(300)
        return tab.panel.name.value == text

    def press(name):
        page.wait_for_timeout(300)  # of several inputs within 50 ms, viser sends only the last
        page.get_by_role("button", name=name).click()

    # The ground lies behind the roof.
    page.keyboard.press("3")
    says(page, "Click points of building")
    page.mouse.click(*pixel_of(page, tab, roof))
    says(page, "Saved a click on building")
    assert last() == ("building", 6)
    page.keyboard.press("1")
    says(page, "Click points of ground")
    page.mouse.click(*pixel_of(page, tab, read_clicks(path)[0].xyz))
    says(page, "Changed the click to ground")
    page.keyboard.press("Control+z")
    says(page, "Undone")
    assert last() == ("building", 6) and len(read_clicks(path)) == 1
    page.keyboard.down("Shift")
    page.mouse.click(*pixel_of(page, tab, read_clicks(path)[0].xyz))
    page.keyboard.up("Shift")
    says(page, "Deleted")
    assert not path.exists()
    press("Undo")
    until(path.exists)
    press("2 · vegetation (4)")
    says(page, "Click points of vegetation")
    until(lambda: typed(ODD))
    press("Rename")
    says(page, f"Renamed vegetation to {ODD}")
    assert sum(click.name == ODD for click in read_clicks(Path("clicks/b.txt"))) == 4

    tab = opened(page, app)
    says(page, "3 · building (5)", "body")
    assert ODD in page.inner_text("body") and page.locator("u, [onerror]").count() == 0

    Path("clicks/b.txt").write_text((good := Path("clicks/b.txt").read_text()) + "ground,1,2,3\n")
    press("Train")
    says(page, "b.txt, line 13: no point of b.ply", "#status", 180)
    Path("clicks/b.txt").write_text(good)
    press("Train")
    says(page, "Trained on 13 clicks", seconds=180)
    until(lambda: tab.panel.colour.value == "Prediction")
    page.wait_for_timeout(500)

    def picture():
        return Image.open(io.BytesIO(page.screenshot())).crop((0, 0, 420, 580))

    until(lambda: share(picture(), colour_of("ground")) > 0.3)

    page.keyboard.press("n")
    says(page, "Is this", seconds=180)
    for key in ("Enter", "3"):
        guess = until(lambda: tab.screen.guess is tab.desk.guess and tab.desk.guess)
        page.wait_for_timeout(400)
        page.keyboard.press(key)
        until(lambda: tab.desk.guess not in (guess, None))  # noqa: B023
        click = read_clicks(Path(f"clicks/{guess.scan}.txt"))[-1]
        assert (click.name, click.xyz) == ("building" if key == "3" else guess.name, guess.xyz)
    page.keyboard.press("Escape")

    press("Export")
    says(page, "Wrote 2 scan(s) to classified", seconds=180)
    exported = read_scan(f"classified/{STEM}.laz").codes()
    assert (exported == predicted(app.session.model, f"train/{STEM}.laz")).all()
    assert (exported[codes == 2] == 2).mean() > 0.8

    press("Train")
    press("Stop")
    says(page, "Stopped")
    assert app.session.model.exists()
