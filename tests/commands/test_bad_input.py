"""Each fault gets one message that names its file and cause, before a run's folder exists."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from pointmatch.io.clicks import write_clicks
from tests.commands.running import FIT, PL, refusal
from tests.scenes import CLASSES, clicks_on, landscape, save


def refused_fit(*flags):
    message = refusal(*FIT, "--data.val", "val", *flags)
    assert not Path("run").exists()
    return message


def add_click(line):
    with Path("clicks/a.txt").open("a") as file:
        file.write(line + "\n")


@pytest.mark.parametrize("flag", ["--data.train", "--data.clicks", "--data.val", "--data.classes"])
def test_a_missing_file(files, flag):
    message = refused_fit(flag, "nowhere")
    assert "nowhere" in message and "no such file" in message.lower()


@pytest.mark.parametrize("name", ["train/a.laz", "train/b.ply", "val/c.las"])
@pytest.mark.parametrize("kept", [0, 0.003, 0.5, 0.99])
def test_a_truncated_scan(files, name, kept):
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[: int(kept * len(content))])
    assert f"{name} is {'truncated' if kept else 'empty'}" in refused_fit()


@pytest.mark.parametrize("name", ["train/a.laz", "train/b.ply"])
def test_a_scan_without_points(files, name):
    save(files / name, np.empty((0, 3)))
    assert f"{name} is empty" in refused_fit()


def test_an_impossible_point(files):
    xyz, codes = landscape(1)
    xyz[-1, 0] = 1e12
    save(files / "train/b.ply", xyz, codes)
    message = refused_fit()
    assert "b.ply" in message and "stray points" in message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ground,12.3,8.1,0.0", "no point of a.laz lies within"),
        ("car,770510,6277510,40", "the class map lacks 'car'"),
        ("Point #3,770510,6277510,40", "no class name"),
        ("7,770510,6277510,40", "no class name"),
        ("ground,770510,6277510", "expected a class name and x, y, z"),
    ],
)
def test_a_bad_click(files, line, cause):
    add_click(line)
    message = refused_fit("--data.classes", str(CLASSES))
    assert "a.txt, line 13" in message and cause in message


def test_clicks_without_a_scan(files):
    Path("clicks/a.txt").rename("clicks/z.txt")
    assert "z.txt has no scan" in refused_fit()


def test_no_clicks_at_all(files):
    for path in Path("clicks").iterdir():
        path.write_text("")
    assert "clicks holds no clicks" in refused_fit()


def test_two_scans_of_one_name(files):
    save(files / "train/a.ply", *landscape())
    assert "have the same name" in refused_fit()


def test_validation_scans_without_labels(files):
    save(files / "bare.ply", landscape()[0])
    assert "bare.ply has no field 'classification'" in refused_fit("--data.val", "bare.ply")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--config nope.yaml", "no such config"),
        ("--model.nope 1", "nope"),
        ("--model.point_threshold 80", "point_threshold must lie from 0 to 1"),
        ("--data.voxel_size 0", "voxel_size must be above 0"),
        ("--data.spread_radius -1", "spread_radius must lie"),
        ("--data.batch_size 300", "batch_size"),
        ("--data.features [colour]", "has no colour"),
        ("--data.classes {a:[1],b:[1]}", "class map"),
        ("--trainer.max_time soon", "DD:HH:MM:SS"),
        ("--trainer.precision 7", "precision"),
    ],
)
def test_a_bad_setting(files, flags, cause):
    assert cause in refused_fit(*flags.split())


def test_the_installed_command_fails_without_a_traceback(files):
    done = subprocess.run([PL, *FIT, "--data.train", "nowhere"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "nowhere: no such file or folder.\n")


def test_two_classes_on_one_point(files):
    first = Path("clicks/a.txt").read_text().splitlines()[0]
    add_click(first)  # the same click twice does no harm
    add_click(first.replace("ground", "building"))
    message = refused_fit()
    assert "line 14 calls a point 'building'" in message and "line 1 calls the same" in message


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda xyz: xyz - (770_000, 6_277_000, 0), "global shift"),
        (lambda xyz: xyz[:, [1, 0, 2]], "swapped"),
        (lambda xyz: xyz / 0.3048, "in ft"),
    ],
)
def test_clicks_in_other_coordinates(files, change, cause):
    xyz, codes = landscape(0)
    write_clicks(Path("clicks/a.txt"), clicks_on(change(xyz), codes))
    assert cause in refused_fit()


def test_numbers_of_points_are_no_classes(files):
    Path("clicks/b.txt").unlink()
    lines = Path("clicks/a.txt").read_text().splitlines()
    Path("clicks/a.txt").write_text("".join(f"P{n},{line}\n" for n, line in enumerate(lines)))
    assert "a name of its own" in refused_fit()
