"""`plot_scan`, `plot_views` and `pl view --png`."""

import sys
from pathlib import Path

import numpy as np
import pytest

from pointmatch import InputError, ScanDataModule, load_model, plot_scan, plot_views, read_scan
from pointmatch.viz import sampling
from pointmatch.viz.colours import RIGHT, WRONG
from pointmatch.viz.viewing import scan_layers
from tests.commands.running import pl, refusal
from tests.scenes import CLASSES, landscape, save
from tests.viz.looking import colour_of, legend, panels, share


def test_a_model_its_codes_and_its_predicted_file_give_one_picture(run):
    model, scan = load_model(run / "model.ckpt"), read_scan("train/b.ply")
    figure = plot_scan(scan, model, clicks="clicks")
    assert legend(figure) == ["building", "ground", "vegetation"]
    assert len(figure.axes[0].collections[0].get_offsets()) == 12
    direct = panels(figure)
    assert list(direct) == ["height", "prediction", "confidence", "error"]
    pl("predict", run / "model.ckpt", "train/b.ply", "--output", "out", "--confidence")
    saved = panels(plot_scan("out/b.ply", truth="train", clicks="clicks"))
    assert all(np.allclose(direct[name], saved[name], atol=1e-4) for name in direct)
    by_codes = plot_scan(scan, model.segment(scan), color=["class", "truth", "error", "height"])
    assert np.array_equal(panels(by_codes)["prediction"], direct["prediction"])


def test_errors_are_where_the_codes_differ(files):
    codes = landscape(2)[1]
    layers = scan_layers("val/c.las", codes=np.where(codes == 6, 2, codes))
    assert np.array_equal(
        layers.paint("error").colours, np.where(codes[:, None] == 6, WRONG, RIGHT)
    )


def test_arrays_and_listed_clicks_need_no_file():
    xyz, codes = landscape()
    layers = scan_layers(xyz, codes=codes, clicks=[("Vegetation", *xyz[0])])
    assert layers.classes.names == ("Vegetation", "ground", "building")
    assert np.array_equal(layers.labels == 0, np.isin(codes, (4, 5)))
    assert np.array_equal(layers.marks(), [xyz[:1], [colour_of("vegetation")]])


def test_a_large_scan_is_sampled_and_rows_without_a_place_are_left_out(run, monkeypatch):
    monkeypatch.setattr(sampling, "MOST", 1300)
    model, (xyz, codes) = load_model(run / "model.ckpt"), landscape()
    xyz[6] = np.nan
    scan, kept = read_scan(save("gaps.ply", xyz, codes)), np.delete(np.arange(0, 3600, 3), 2)
    layers = scan_layers(scan, model=model)
    assert np.array_equal(layers.points, xyz[kept])
    assert np.array_equal(layers.classes.to_codes(layers.labels), model.segment(scan)[kept])
    assert np.array_equal(layers.truth, layers.classes.to_labels(codes[kept]))


def test_codes_are_named_where_they_look_like_asprs_and_names_stay_text(files):
    xyz, codes = landscape()
    assert legend(plot_scan("train/a.laz"))[::3] == ["ground", "building"]
    assert legend(plot_scan(save("room.ply", xyz, codes - 2)))[:2] == ["code 0", "code 2"]
    names = ["_a", "$\\frac$", "屋根"]
    classes = dict(zip(names, CLASSES.values(), strict=True))
    figure = plot_scan(save("$\\x$.ply", xyz, codes), classes=classes)
    assert legend(figure) == names and figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="one class code for each of the 3,600 points"):
        plot_scan("train/a.laz", codes[1:])


def test_both_views_show_both_kinds_of_pseudo_label(run):
    figure = plot_views(load_model(run / "model.ckpt"), ScanDataModule("train", "clicks"))
    found = {title.split("\n")[0]: pixels for title, pixels in panels(figure).items()}
    for view in "AB":
        for kind in ("point", "superpoint"):
            pixels = found[f"view {view}: {kind} pseudo-labels"]
            assert sum(share(pixels, colour_of(name)) for name in CLASSES) > 0.99
    assert not np.array_equal(found["view A: truth"], found["view B: truth"])


def test_a_png_needs_neither_a_display_nor_open3d(files, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setitem(sys.modules, "open3d", None)
    pl("view", "train/a.laz", "--color", "class", "--png", "new/a.png")
    assert share("new/a.png", colour_of("ground")) > 0.4
    assert share("new/a.png", colour_of("building")) > 0.02
    one = save("one.ply", landscape()[0][:1])
    pl("view", one, "--color", "color", "superpoint", "--png", "one.png")
    if sys.platform == "linux":
        assert "no display" in refusal("view", "train/a.laz", lines=1)
    monkeypatch.setenv("DISPLAY", ":0")  # never reached, without Open3D
    assert "pip install 'pointmatch[view]'" in refusal("view", "train/a.laz", lines=1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("train", "is a folder"),
        ("train/a.laz --png train/a.laz", "must end in .png"),
        ("train/a.laz --color confidence", "has no confidence"),
        ("train/a.laz --color error", "--truth"),
        ("train/a.laz --truth val", "no scan called a"),
        ("train/a.laz --truth val/c.las", "in their order"),
        ("train/a.laz --clicks shifted.txt", "global shift"),
        ("train/a.laz --label_field kind", "has no field 'kind'"),
    ],
)
def test_bad_input_gets_one_message(files, flags, message):
    Path("shifted.txt").write_text("ground,3,4,0\n")
    assert message in refusal("view", "--png", "a.png", *flags.split())
    assert not Path("a.png").exists()


def test_a_jupyter_cell_shows_a_plot_once(files):
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    plot = "plot_scan('train/a.laz', color='class')"
    cells = [f"from pointmatch import plot_scan\n{plot}", f"%matplotlib inline\n{plot}"]
    notebook = NotebookClient(new_notebook(cells=list(map(new_code_cell, cells)))).execute()
    for cell in notebook.cells:
        assert ["image/png" in each.get("data", ()) for each in cell.outputs] == [True]
