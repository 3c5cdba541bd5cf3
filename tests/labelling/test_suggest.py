import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

from pointmatch import InputError, load_model, make_scan, read_scan, suggest
from pointmatch.datasets import parts
from pointmatch.io.clicks import Click, read_clicks, write_clicks
from pointmatch.labelling import looking
from tests.commands.running import FIT, pl, refusal
from tests.scenes import CLASSES, ORIGIN, clicks_on, countryside, landscape, save

NAMES = {code: name for name, codes in CLASSES.items() for code in codes}


def written(folder="next"):
    return {path.name: path.read_text() for path in Path(folder).iterdir()}


def test_the_command_writes_the_guesses_of_the_model_at_new_real_points(model):
    pl(
        "suggest",
        "train",
        "--count",
        13,
        "--output",
        "next",
        "--model",
        model,
        "--clicks",
        "clicks",
    )
    best_first = suggest("train", 13, model, "clicks").places
    assert len({(place.scan, place.xyz) for place in best_first}) == 13
    assert set(written()) == {"a.txt", "b.txt"}
    for path in Path("train").iterdir():
        scan, lines = read_scan(path), read_clicks(Path("next", f"{path.stem}.txt"))
        points = [place.point for place in best_first if place.scan == path]
        assert [list(line.xyz) for line in lines] == scan.xyz[points].tolist()
        codes = load_model(model).segment(scan)[points]
        assert [line.name for line in lines] == [f"?{NAMES[code]}" for code in codes]
        clicked = KDTree([click.xyz for click in read_clicks(Path("clicks", f"{path.stem}.txt"))])
        assert clicked.query(scan.xyz[points])[0].min() > 1.5
    assert suggest("train", 5, model, "clicks").places == best_first[:5]


def test_guesses_are_refused_until_they_are_checked(files):
    pl("suggest", "train", "--count", 8, "--output", "next", "--clicks", "clicks")
    assert "next/a.txt, line 1: '?" in refusal(*FIT, "--data.clicks", "next")
    for name, text in written().items():
        Path("next", name).write_text(text.replace("?", ""))
    pl(*FIT, "--data.clicks", "next", "--trainer.max_steps", 1, "--model.teacher_weight", 0)


def test_without_a_model_every_kind_of_surface_is_found_away_from_its_border():
    xyz, codes = landscape()
    wire = ORIGIN + np.linspace((14, 12, 12), (24, 12, 12), 40)
    xyz, kinds = np.vstack([xyz, wire]), np.array([*map(NAMES.get, codes), *["wire"] * 40])
    places = suggest(make_scan(xyz), 8).places
    points = [place.point for place in places]
    assert set(kinds[points]) == {*CLASSES, "wire"}
    assert {place.guess for place in places} == {None}
    assert (kinds[KDTree(xyz).query(xyz[points], 8)[1]] == kinds[points, None]).all()


def test_a_kind_that_nobody_clicked_comes_first(files):
    xyz, codes = landscape()
    rows = [(c.name, *c.xyz) for c in clicks_on(xyz, codes, 8) if c.name != "building"]
    assert 6 in codes[[place.point for place in suggest("train/a.laz", 3, clicks=rows).places]]


@pytest.mark.parametrize("with_model", [False, True])
def test_labels_in_the_scans_are_never_read(model, with_model):
    xyz, codes = landscape()
    found = []
    for own in (codes, np.random.default_rng(0).choice([0, 2, 6, 7, 18], len(codes))):
        path = save("one/a.laz", xyz, own)
        found.append(suggest(path, 10, model if with_model else None, "clicks/a.txt"))
    assert found[0] == found[1]


def test_a_wrong_click_is_printed_and_a_new_class_is_not(model):
    clicks = read_clicks(Path("clicks/b.txt"))
    clicks[0], clicks[4] = Click("building", clicks[0].xyz), Click("[oak]", clicks[4].xyz)
    write_clicks(Path("clicks/b.txt"), clicks)
    flags = "--count", 1, "--output", "next", "--clicks", "clicks", "--model", model
    assert pl("suggest", "train", *flags).splitlines()[2:] == [
        "  clicks/b.txt, line 1: building looks like ground"
    ]


def test_withheld_points_and_those_without_a_place_are_passed_over(files, monkeypatch):
    monkeypatch.setattr(looking, "POOL", 100)
    xyz, _ = landscape()
    hidden = np.arange(len(xyz)) % 20 > 0
    save("some/a.laz", xyz, withheld=hidden)
    save("some/b.ply", np.where(hidden[:, None], np.nan, xyz))
    places = suggest("some", 150).places
    assert len({(place.scan, place.point) for place in places}) == 150
    assert not hidden[[place.point for place in places]].any()


def test_a_scan_in_blocks_and_in_feet_keeps_its_coordinates(model, monkeypatch):
    monkeypatch.setattr(parts, "BLOCK", 20_000)
    xyz, codes = countryside(3)
    xyz = np.vstack([xyz, xyz + np.array([400, 0, 0])]) / 0.3048
    clicks = {
        "wide": clicks_on(xyz, np.tile(codes, 2)) + clicks_on(xyz[::-1], codes[::-1].tolist() * 2)
    }
    found = suggest(save("wide.ply", xyz), 20, model, clicks, unit="ft")
    points = np.array([place.point for place in found.places])
    assert [list(place.xyz) for place in found.places] == xyz[points].tolist()
    assert 0 < (points < len(codes)).sum() < 20
    assert not found.doubts


def test_sspc_net_guesses_too():
    data = Path(__file__).parents[1] / "data"
    scan, model = data / "format_1.laz", load_model(data / "format_1_sspc.ckpt")
    best = model.predict_proba(scan).argmax(axis=1)
    places = suggest(scan, 6, model).places
    assert [p.guess for p in places] == [model.classes.names[best[p.point]] for p in places]


def test_one_point_is_one_place(files):
    path = save("one.ply", np.array([ORIGIN]))
    assert [place.xyz for place in suggest(path, 1).places] == [tuple(ORIGIN)]
    assert "1 places to click, not 2" in refusal("suggest", path, "--count", 2, "--output", "next")
    assert not Path("next").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 0}, "count must be"),
        ({"count": 2.5}, "count must be"),
        ({"scans": []}, "is empty"),
        ({"clicks": {"c": [Click("ground", (0, 0, 0))]}}, "'c' have no scan"),
        ({"clicks": {"a": [("?ground", 0, 0, 0)]}}, "unchecked guess"),
        ({"clicks": {"a": [("ground", 0, 0, 0)]}}, "no point of a.laz"),
    ],
)
def test_bad_arguments(files, arguments, message):
    with pytest.raises(InputError, match=message):
        suggest(**{"scans": "train", "count": 3} | arguments)


def test_an_earlier_round_goes(files):
    pl("suggest", "train", "--count", 6, "--output", "next")
    shutil.copytree("next", "copied")
    for folder in ("next", "copied"):
        pl("suggest", "val", "--count", 2, "--output", folder)
        assert {name: text.count("?,") for name, text in written(folder).items()} == {"c.txt": 2}


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("c.txt", lambda text: text.replace("?", "ground", 1)),
        ("c.txt", lambda text: text.replace("?", "?ground", 1)),
        ("other.txt", lambda text: text.replace("?", "ground", 1)),
        ("notes.md", lambda text: text),
    ],
)
def test_what_a_person_wrote_stays(files, name, edit):
    command = "suggest", "val", "--count", 2, "--output", "next"
    pl(*command)
    Path("next", name).write_text(edit(written()["c.txt"]))
    before = written()
    assert f"next/{name} has been edited" in refusal(*command)
    assert written() == before


def test_suggested_places_can_be_viewed(files):
    pl("suggest", "train/a.laz", "--count", 3, "--output", "next")
    assert "Saved" in pl("view", "train/a.laz", "--clicks", "next", "--png", "places.png")
