"""The Open3D window, on a display of the test's own."""

import os
import shutil
import subprocess
import time

import pytest
from PIL import ImageGrab

from pointmatch.viz.colours import RIGHT
from tests.commands.running import PL
from tests.viz.looking import colour_of, share

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="Xvfb or xdotool is absent"
)
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def display(request):
    flags = ["-displayfd", "1", "-screen", "0", "1300x900x24", "-noreset"]
    with subprocess.Popen(["Xvfb", *flags, *getattr(request, "param", [])], **PIPES) as server:
        name = f":{server.stdout.readline().strip()}"
        yield {k: v for k, v in os.environ.items() if k != "WAYLAND_DISPLAY"} | {"DISPLAY": name}
        server.terminate()


def test_the_window_shows_classes_and_clicks_and_obeys_its_keys(run, display):
    def wait_for(colour):
        for _ in range(300):
            assert viewer.poll() is None, viewer.communicate()
            screen = ImageGrab.grab(xdisplay=display["DISPLAY"]).reduce(3)
            if share(screen, colour) > 0.3:
                return screen
            time.sleep(0.3)
        pytest.fail(f"The window never showed {colour}.")

    def press(key):
        subprocess.run(["xdotool", "mousemove", "600", "400", "key", key], env=display, check=True)

    command = [PL, "view", "train/a.laz", "--clicks", "clicks", "--model", run / "model.ckpt"]
    with subprocess.Popen(command, env=display, **PIPES) as viewer:
        try:
            assert share(wait_for(colour_of("ground")), colour_of("building")) > 0.02
            press("7")
            assert 0 < share(wait_for(RIGHT), colour_of("vegetation")) < 0.02  # its clicks
            press("q")
            printed, errors = viewer.communicate(timeout=60)
        finally:
            viewer.kill()
    assert viewer.returncode == 0 and "7 error" in printed and "wrong" in printed, errors


@pytest.mark.slow
@pytest.mark.parametrize("display", [["-extension", "GLX"]], indirect=True)
def test_a_display_without_opengl_gets_one_message(files, display):
    done = subprocess.run([PL, "view", "train/a.laz"], env=display, timeout=90, **PIPES)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "--png" in done.stderr
