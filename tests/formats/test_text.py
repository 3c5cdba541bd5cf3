import numpy as np
import pytest

from pointmatch import InputError
from pointmatch.io.files import open_source, read_scan, write_scan
from pointmatch.io.formats import text as module
from pointmatch.io.source import NoPointsError

XYZ = [[770500.25, 6277500.5, -4.5], [770501.5, 6277502.25, 3.0]]
A, B = "770500.25 6277500.5 -4.5", "770501.5 6277502.25 3"


def saved(tmp_path, text, name="a.txt"):
    (tmp_path / name).write_bytes(text.encode(errors="surrogateescape"))
    return tmp_path / name


def fill(template, separator=" ", point="."):
    a, b = (row.replace(".", point).replace(" ", separator) for row in (A, B))
    return template.replace("<a>", a).replace("<b>", b)


def copy_of(scan, codes, confidence=None):
    path = scan.path.with_stem(scan.path.stem + "_copy")
    write_scan(path, scan, np.array(codes), confidence)
    return read_scan(path)


# What a copy adds stands between two bars.
@pytest.mark.parametrize(
    "marked",
    [
        fill("<a>| 2|\n<b>| 17|"),
        fill("\ufeff<a>|,2|\r\n\r\n<b>|,17|\r\n", ","),
        fill("<a>|,2|\r<b>|,17|\r", ", "),
        fill("  <a>| 2| \n\n \t\n  <b>| 17|\n\x1a", "   "),
        fill("<a>| 2|\n<b>| 17|\n", " ", ","),
        fill("<a>|\t2|\n<b>|\t17|\n", "\t", ","),
        "770500.25\t6277500.5\t\t-4.5| 2|\n770501.5\t6277502.25\t3| 17|\n",
        fill("sep=;\nSite 7;;\n;;;\nX;Y;Z|;classification|;\n<a>|;2|;\n;;;\n<b>|;17|\n", ";", ","),
        fill("//X,Y,Z|,classification|\n2\n<a>|,2|\n<b>|,17|\n", ","),
        fill("Scan 2027 01 08\n# x y z| classification|\n<a>| 2|\n# 1 2 3\n<b>| 17|\n// end"),
        fill("# x y z| classification|\n<a>|,2|\n<b>|,17|\n", ","),
        fill("Origin: 1.5 2.5 0\nX (m) Y (m) Z (m)| classification|\n<a>| 2|\n<b>| 17|\n"),
        fill("H\udcf6he 2.5 m\nRechts;Hoch;H\udcf6he|;classification|\n<a>|;2|\n<b>|;17|\n", ";"),
        fill('"x","y","z"|,classification|\n"<a>"|,2|\n"<b>"|,17|\n', '","'),
        fill(",x,y,z|,classification|\n0,<a>|,2|\n1,<b>|,17|\n", ","),
        "Nr;Northing;Easting;Elevation|;classification|\n7;6277500.5;770500.25;-4.5|;2|\n"
        "9;6277502.25;770501.5;3|;17|\n",
        fill('for\udceat,<a>|,2|\n"wall, ""low""",<b>|,17|\n', ","),
        fill("<a> tree| 2|\n<b> wall| 17|\n"),
        fill('x,y,z,note|,classification|\n<a>,12" pipe|,2|\n<b>,|,17|\n', ","),
        fill("6 <a>| 2|\n5 <b>| 17|\n"),
        fill("1\n<a>| 2|\n0\n1\n<b>| 17|\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, marked):
    scan = read_scan(saved(tmp_path, "".join(marked.split("|")[::2])))
    assert scan.xyz.tolist() == XYZ
    copy = copy_of(scan, [2, 17])
    assert copy.path.read_bytes() == marked.replace("|", "").encode(errors="surrogateescape")
    assert copy.xyz.tolist() == XYZ and copy.codes().tolist() == [2, 17]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (fill("<a>\n\n1.5 2.5\n<b>"), "line 3: expected 3 values, but found 2"),
        (fill("1.5 2.5\n<a>\n<b>"), "line 1: expected 3 values, but found 2"),
        (fill("<a>\n<b> 7\n<b>"), "line 2: expected 3 values, but found 4"),
        (fill("<a>\n<b>\nx 2.5 3"), "line 3: 'x' in column 1 is no number"),
        (fill("x,y,z\n<a>\n<b>", ",", ","), "line 2: expected 3 .* decimal signs"),
        ("770500,25,6277500,5,4,5\n770501,5,6277502,25,3,1", "line 1: .* decimal signs"),
        ("770,500.25,277,500.5,4.5\n770,501.5,277,502.25,3", "line 1: .* thousands separators"),
        ('"770,500.25","6,277,500.5",4.5', "line 1: .* thousands separator"),
        ("770.500,25;6.277.500,5;4,5;1;2;3", "line 1: .* thousands separator"),
        ("770 500,25;6 277 500,5;4,5", "line 1: .* thousands separator"),
        ("6 1.5 2.5 3.5\n6 2.5 3.5 4.5", "line 1: .* could be x, a class code"),
        (fill("x,y,intensity\n<a>", ","), "line 1: the header names only two"),
        (fill("3\n<a>\n<b>"), "line 1: it states 3 points, but 2 follow"),
        (fill("9000000000\n<a>"), "it is truncated"),
        (fill("1\n<a>\n<b>"), "line 3: more rows follow than the 1"),
        (fill("<a>\n#REF!,2.5,3\n<b>", ","), "line 2: '#REF!' in column 1 is no number"),
        ("1.5,,2.5,3.5", "line 1: it is unclear where x, y and z are"),
        ("\0".join(A), "UTF-16"),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_scan(saved(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    ["a.laz\nb.laz\n", "x,y,z\n", "1 2\n3 4\n", "# Data\nFlown in May.\n1 2 3\nAsk Bo.\nOr Al.\n"],
)
def test_notes_are_no_points(tmp_path, text):
    with pytest.raises(NoPointsError):
        open_source(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "has_words"),
    [
        ("low wall 1 2 3\nground 4 5 6", True),
        ("tree, dead,1,2,3\nground,4,5,6\nPoint #0,7,8,9", True),
        ("X;Y;Z;Class\n1,5;2;3;ground", True),
        ("Site\nx,y,z,i\n1,2,3,NA", False),
    ],
)
def test_a_list_of_clicks_has_words(tmp_path, text, has_words):
    assert open_source(saved(tmp_path, text)).has_words == has_words


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("x,y,z", None),
        ("X [ft],Y [ft],Z [ft]", (0.3048, 0.3048)),
        ("x_mm,y_mm,z", (0.001, 0.001)),
        ("E (m),N (m),H (US ft)", (1, 1200 / 3937)),
        ("x,y,z\n[cm],[cm],[cm]", (0.01, 0.01)),
    ],
)
def test_the_header_states_the_unit(tmp_path, header, unit):
    assert open_source(saved(tmp_path, f"{header}\n1,2,3")).unit() == unit


def test_degrees_are_refused(tmp_path):
    with pytest.raises(InputError, match="degrees"):
        open_source(saved(tmp_path, "Lat,Lon,Alt\n48.1,2.3,40")).unit()


def test_fields_go_by_their_usual_names_and_empty_cells_are_nan(tmp_path):
    scan = read_scan(saved(tmp_path, "X,Y,Z,R,G,B,I,Class\n1,2,3,4,5,6,,8\n,,,4,5,6,NA,9\n"))
    assert [scan[name][0] for name in ("red", "green", "blue", "label")] == [4, 5, 6, 8]
    assert np.isnan(scan["intensity"]).all() and np.isnan(scan.xyz[1]).all()


@pytest.mark.parametrize("row", ["NA,NA,NA", ",,5", "nan,nan,nan"])
def test_a_first_point_without_a_place_is_no_title(tmp_path, row):
    scan = read_scan(saved(tmp_path, f"x,y,z\n{row}\n1,2,3\n"))
    assert np.isnan(scan.xyz[:, 0]).tolist() == [True, False]


def test_a_copy_replaces_its_own_columns_under_a_header(tmp_path):
    scan = read_scan(saved(tmp_path, "x;y;z;Classification;confidence\n1,5;2;3;1,000;0,1\n"))
    copy = copy_of(copy_of(scan, [300], np.array([0.25])), [4], np.array([1.0]))
    assert copy.path.read_text() == (
        "x;y;z;Classification;confidence;class_confidence\n1,5;2;3;4;0,1;1,000000000\n"
    )


@pytest.mark.parametrize("first", [np.arange(100), np.arange(100) % 7])
def test_an_id_or_a_code_in_the_first_column_is_not_x(tmp_path, first):
    xyz = np.random.default_rng(0).normal(size=(100, 3))
    np.savetxt(tmp_path / "a.xyz", np.c_[first, xyz], ["%d", *["%.17g"] * 3])
    scan = read_scan(tmp_path / "a.xyz")
    assert (scan.xyz == xyz).all() and (scan["column_1"] == first).all()
    assert ("label" in scan) == (first.max() < 7)


def test_a_grid_of_whole_numbers_is_x(tmp_path):
    xyz = np.c_[np.indices((10, 10)).reshape(2, -1).T, np.linspace(0, 1, 100)]
    np.savetxt(tmp_path / "a.xyz", xyz, "%.17g")
    assert (copy_of(read_scan(tmp_path / "a.xyz"), np.arange(100) % 3).xyz == xyz).all()


@pytest.mark.parametrize("seed", range(24))
def test_copies_come_back_as_written(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(module, "CHUNK", 37)
    rng = np.random.default_rng(seed)
    names = [[], ["intensity"], ["red", "green", "blue"], ["intensity", "red", "green", "blue"]]
    names = names[seed % 4]
    xyz, values = rng.normal(0, 1e3, (100, 3)), rng.integers(0, 256, (100, len(names)))
    xyz[rng.integers(100)] = np.nan
    rows = [[*map(repr, a), *map(str, b)] for a, b in zip(xyz.tolist(), values, strict=True)]
    separator, point = rng.choice([" .", " ,", ",.", ";.", ";,", "\t.", "\t,"])
    rows = [[*"xyz", *names]] * (seed % 3 == 0) + rows
    text = rng.choice(["\n", "\r\n"]).join(map(separator.join, rows)).replace(".", point)
    scan = read_scan(saved(tmp_path, text, "a.pts"))
    for _ in range(2):
        codes, confidence = rng.integers(0, 13, 100), rng.uniform(0.1, 1, 100).astype(np.float32)
        scan = copy_of(scan, codes, confidence)
        np.testing.assert_array_equal(scan.xyz, xyz)
        assert (scan.codes() == codes).all()
        assert (scan["class_confidence"].astype(np.float32) == confidence).all()
        assert [name for name in ("intensity", "red", "green", "blue") if name in scan] == names
        assert all((scan[name] == values[:, at]).all() for at, name in enumerate(names))


@pytest.mark.parametrize("seed", range(4))
def test_damage_gives_a_message_or_leaves_the_other_rows_right(tmp_path, seed):
    rng = np.random.default_rng(seed)
    xyz, separator = rng.normal(0, 100, (12, 3)).round(2), ";\t, "[seed]
    text = "\n".join(separator.join(map(str, [*row, 5])) for row in xyz).encode()
    for _ in range(100):
        damaged, at = bytearray(text), rng.integers(len(text))
        damaged[at] = rng.choice([*b' \t\r\n,;."#-e\0\xff'])
        (tmp_path / "a.txt").write_bytes(damaged[: rng.choice([at + 1, None])])
        try:
            found = np.vstack([each.xyz() for each in open_source(tmp_path / "a.txt").chunks()])
        except InputError:
            continue
        assert sum(row not in xyz.tolist() for row in found.tolist()) <= 1
