"""`pl label`: the time to its first picture, from a click to its mark, and to a prediction.

Chromium draws the first picture. For the rest a bare socket stands in, as drawing without a GPU
would take a core from the server.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import psutil
import viser
import zstandard
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from benchmarks.large_scans import mosaic
from benchmarks.lidarhd import parser_with_data
from benchmarks.targets import Targets

CAMERA = {"wxyz": (0, 1, 0, 0), "position": (0, 0, 30), "look_at": (0, 0, 0)}
CAMERA |= {"up_direction": (0, 1, 0), "fov": 0.9, "near": 0.01, "far": 1000}


class Server:
    def __init__(self, process: psutil.Popen) -> None:
        self.process, self.url = process, process.stdout.readline().split()[-1]

    def clocks(self) -> np.ndarray:
        """The wall's, and the CPU's of the server and its workers."""
        processes = [self.process, *self.process.children()]
        return np.array([time.perf_counter(), sum(sum(p.cpu_times()[:2]) for p in processes)])


@contextmanager
def serving(scan: Path, clicks: Path, folder: Path) -> Iterator[Server]:
    """With an empty cache."""
    words = [Path(sys.executable).with_name("pl"), "label", scan, "--clicks", clicks]
    words += ["--port=0", "--no_browser"]
    env = os.environ | {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=folder)}
    with psutil.Popen(words, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


class Socket:
    def __init__(self, connection: Any) -> None:
        self.connection, self.buttons = connection, dict[str, str]()
        self.send("ViewerCameraMessage", **CAMERA, image_height=800, image_width=1000)
        self.wait_for('id="legend"')

    def send(self, kind: str, **fields: object) -> None:
        self.connection.send(msgspec.msgpack.encode({"type": kind, **fields}))

    def settle(self) -> None:
        with suppress(TimeoutError):
            while True:
                self.connection.recv(timeout=0.5)

    def wait_for(self, text: str) -> None:
        while True:
            raw = self.connection.recv(timeout=60)
            packed = raw[16 : 16 + int.from_bytes(raw[8:16], "little")]
            messages = msgspec.msgpack.decode(zstandard.decompress(packed))["messages"]
            buttons = [each for each in messages if each["type"] == "GuiButtonMessage"]
            self.buttons |= {each["props"]["label"]: each["uuid"] for each in buttons}
            if text in str(messages):
                return


@contextmanager
def socket_to(server: Server) -> Iterator[Socket]:
    protocols: Any = [f"viser-v{viser.__version__}"]
    address = server.url.replace("http", "ws")
    with connect(address, subprotocols=protocols, max_size=None, proxy=None) as connection:
        yield Socket(connection)


def first_picture(scan: Path, folder: Path) -> np.ndarray:
    """From the command's start, with the browser already open. It is the sketch."""
    with sync_playwright() as driver:
        chromium = shutil.which("chromium")
        browser = driver.chromium.launch(
            executable_path=chromium, args=["--enable-unsafe-swiftshader"]
        )
        page, start = browser.new_page(), time.perf_counter()
        with serving(scan, folder / "none", folder) as server:
            page.goto(server.url)
            page.wait_for_selector("#legend", state="attached", timeout=120_000)
            page.evaluate("new Promise(requestAnimationFrame)")
            return server.clocks() - (start, 0)


def click_to_mark(scan: Path, folder: Path) -> np.ndarray:
    """The median of 20, once their spread is shown too."""
    (clicks := folder / "marks").mkdir()
    (clicks / f"{scan.stem}.txt").write_text("ground,0,0,0\n")
    with serving(scan, clicks, folder) as server, socket_to(server) as socket:
        socket.wait_for("'Superpoint'")
        times = []
        for x in np.linspace(-5, 5, 20).tolist():
            socket.settle()
            ray = {"ray_origin": (x, -2.0, 30.0), "ray_direction": (0.0, 0.0, -1.0)}
            start = server.clocks()
            socket.send(
                "ScenePointerMessage", event_type="click", **ray, screen_pos=[(0, 0)], modifier=None
            )
            socket.wait_for("/marks outline")
            times.append(server.clocks() - start)
        return np.median(times, axis=0)


def train_to_prediction(data: Path, folder: Path) -> np.ndarray:
    """Pressed as soon as the page is there."""
    clicks = shutil.copytree(
        data / "clicks/draw0", folder / "clicks", copy_function=shutil.copyfile
    )
    clicks.chmod(0o755)
    with serving(data / "train/town_1.laz", clicks, folder) as server, socket_to(server) as socket:
        start = server.clocks()
        socket.send("GuiUpdateMessage", uuid=socket.buttons["Train"], updates={"value": True})
        socket.wait_for("'Prediction'")
        return server.clocks() - start


def main() -> None:
    data = parser_with_data(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as name, Targets() as targets:

        def report(what: str, clocks: np.ndarray, target: int) -> None:
            targets.at_most(f"{what}, and {clocks[1]:.2f} of the CPU", clocks[0], target)

        folder = Path(name)
        for millions, target in ((1, 5), (20, 30)):
            points = mosaic(
                data / "val/town_5.laz", millions * 1e6, scan := folder / f"{millions}.laz"
            )
            report(f"s to the picture of {points:,} points", first_picture(scan, folder), target)
        report("ms from a click to its mark", 1000 * click_to_mark(folder / "1.laz", folder), 100)
        report("s from Train to a prediction", train_to_prediction(data, folder), 30)


if __name__ == "__main__":
    main()
