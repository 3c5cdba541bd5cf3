"""`pl predict` over many files."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from pointmatch import read_scan
from tests.commands.running import FIT, pl, predicted, refusal
from tests.scenes import SHARED, landscape, needs_shared, save


def stamps():
    return {path.name: path.stat().st_mtime_ns for path in Path("out").iterdir()}


def test_one_bad_file_stops_no_other_and_the_next_run_goes_on(model):
    predict, whole = ("predict", model, "train", "val", "--output", "out"), Path("train/a.laz")
    content = whole.read_bytes()
    whole.write_bytes(content[:-999])
    Path("train/empty.ply").touch()
    listed = refusal(*predict, lines=3)
    assert "2 of 4" in listed and "a.laz is truncated" in listed and "empty.ply is empty" in listed
    first = stamps()
    assert sorted(first) == ["b.ply", "c.las"]
    whole.write_bytes(content)
    Path("train/empty.ply").unlink()
    assert "Wrote 1 scan(s) to out, where 2 more were done" in pl(*predict)
    assert first.items() < stamps().items()


def test_only_the_very_same_work_counts_as_done(model):
    def is_redone(*words):
        return "Wrote 1 " in pl("predict", "model.ckpt", "--output", "out", *words)

    shutil.copy(model, "model.ckpt")
    assert is_redone("val") and not is_redone("val")
    for flags in (["--fast"], ["--confidence"], ["--unit", "ft"], []):
        assert is_redone("val", *flags)
    pl(*FIT)
    shutil.copy("run/model.ckpt", "model.ckpt")
    assert is_redone("val")
    save("val/c.las", *landscape(3))
    assert is_redone("val")
    Path("out/c.las").write_bytes(Path("val/c.las").read_bytes())
    assert is_redone("val")
    assert is_redone(shutil.copytree("val", "twin")) and is_redone("val")


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_a_folder_out(model, first):
    for task in range(first, first + 4):
        pl("predict", model, "train", "val", "--output", f"out/{task}", "--shard", f"{task}/4")
    assert sorted(path.name for path in Path("out").glob("*/*")) == ["a.laz", "b.ply", "c.las"]
    with pytest.raises(SystemExit, match="2"):
        pl("predict", model, "val", "--output", "out", "--shard", "5/4")


def test_two_scans_never_share_an_output(model):
    save("other/B.PLY", *landscape(3))
    save("other/a.las", *landscape(3))
    listed = refusal("predict", model, "train", "other", "--output", "out", lines=3)
    assert "share one output" in listed and sorted(stamps()) == ["a.las", "a.laz"]


def test_every_format_gives_the_same_classes_and_notes_are_no_scans(model):
    xyz, folder = read_scan("val/c.las").xyz, Path("val")
    np.save(folder / "array.npy", xyz)
    np.savetxt(folder / "bare.xyz", xyz, "%.3f")
    np.savetxt(folder / "count.pts", xyz, "%.3f", header=str(len(xyz)), comments="")
    np.savetxt(folder / "sheet.CSV", xyz, "%.3f", ";", header="X;Y;Z", comments="")
    head = f"FIELDS x y z\nSIZE 8 8 8\nTYPE F F F\nWIDTH {len(xyz)}\nHEIGHT 1\nPOINTS {len(xyz)}"
    np.savetxt(folder / "cloud.pcd", xyz, "%.3f", header=f"{head}\nDATA ascii", comments="")
    (folder / "README.txt").write_text("Flown in May.\n")
    shutil.copy("clicks/a.txt", folder / "c.txt")
    (folder / "marks.csv").write_text(
        "name,easting,northing,height\nGCP1,770510.5,6277510.5,40.5\n"
    )
    printed = pl("predict", model, folder, "--output", "out")
    assert all(f"Skipped: val/{name}" in printed for name in ("README.txt", "c.txt", "marks.csv"))
    expected = predicted(model, "val/c.las")
    assert len(stamps()) == 6
    assert all(np.array_equal(read_scan(f).codes(), expected) for f in Path("out").iterdir())
    assert "100.0" in pl("score", "out/sheet.CSV", "out/c.las")


def test_a_large_table_that_cannot_be_read_is_a_failure(model):
    np.save("val/sideways.npy", landscape()[0].T)
    assert "sideways.npy holds float64 of shape (3, 3600)" in refusal(
        "predict", model, "val", "--output", "out"
    )


@needs_shared
def test_the_copy_of_an_e57_replaces_nothing_beside_it(model):
    shutil.copy(SHARED / "formats/e57/pdal_A_B.e57", "train/b.e57")
    before = Path("train/b.ply").read_bytes()
    assert "never overwritten" in refusal("predict", model, "train/b.e57", "--output", "train")
    assert Path("train/b.ply").read_bytes() == before
