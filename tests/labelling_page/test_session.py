import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from pointmatch import InputError, read_scan
from pointmatch.io.clicks import read_clicks
from pointmatch.labelling.page.desk import Desk
from pointmatch.labelling.page.worker import Task, Worker
from tests.commands.running import refusal
from tests.labelling_page.driving import until


def test_a_point_has_one_class_even_if_its_click_was_rounded(start):
    x, y, z = xyz = tuple(read_scan("train/a.laz").xyz[5].tolist())
    Path("clicks/a.txt").write_text(text := f"ground,{x:.2f},{y:.2f},{z:.2f}\n")
    desk = Desk(start("train", "--clicks", "clicks"))
    desk.open("a")
    desk.add_class("water")
    assert desk.label(xyz) == "Changed the click to water."
    assert [(c.name, c.xyz) for c in read_clicks(Path("clicks/a.txt"))] == [("water", xyz)]
    desk.undo()
    assert Path("clicks/a.txt").read_text() == text


def test_what_cannot_start_says_why(start):
    desk = Desk(session := start("train", "--clicks", "new"))
    desk.open("a")
    with pytest.raises(InputError, match="Add a class"):
        desk.label((1.0, 2.0, 3.0))
    desk.add_class("water")
    desk.add_class("ground")
    desk.label((1.0, 2.0, 3.0))
    with pytest.raises(InputError, match="two classes"):
        session.train()
    with pytest.raises(InputError, match="no model"):
        session.export()


def test_bad_input_stops_the_command(files, monkeypatch):
    pytest.importorskip("viser")
    words = "label", "train", "--clicks", "clicks"
    Path("link").symlink_to("train")
    assert "is an input" in refusal(*words, "--output", "link")
    assert "holds the clicks" in refusal(*words, "--output", "clicks")
    assert "port" in refusal(*words, "--port", 70_000)
    assert "none.yaml" in refusal(*words, "--config", "none.yaml")
    Path("clicks/a.txt").write_text("ground,1,2,3\nground,1,2\n")
    assert "a.txt, line 2" in refusal(*words)
    monkeypatch.setitem(sys.modules, "viser", None)
    assert "pointmatch[label]" in refusal(*words)


def test_a_worker_outlives_faults_and_can_be_stopped():
    worker, task = Worker(), Task()
    with pytest.raises(InputError, match="ValueError: invalid literal"):
        worker.run(int, "x")
    with pytest.raises(InputError, match="died with status 3"):
        worker.run(os._exit, 3)
    first = worker.run(os.getpid)
    task.start(lambda: worker.run(time.sleep, 600))
    until(worker._turn.locked)
    worker.stop()
    until(lambda: not task.running)
    assert task.error is None and not psutil.pid_exists(first)


def test_a_busy_worker_ends_when_the_server_is_killed():
    code = (
        "import os, time; from pointmatch.labelling.page.worker import Worker; w = Worker();"
        " print(w.run(os.getpid), flush=True); w.run(time.sleep, 600)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as server:
        worker = psutil.Process(int(server.stdout.readline()))
        time.sleep(0.2)
        server.kill()
        assert server.stdout.read() == b""  # the worker has held it open too
    assert not worker.is_running() or until(lambda: _is_gone(worker), 10)


def _is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
