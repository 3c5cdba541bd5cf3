import numpy as np
import pytest
from plyfile import PlyData, PlyElement

from pointmatch import InputError, read_scan, write_scan
from pointmatch.io.files import open_scan
from pointmatch.io.formats.ply import write_cloud, write_ply
from pointmatch.io.source import Classified, Columns
from tests.formats.records import (
    check_damage,
    copied,
    random_values,
    real_files,
    refused_at_once,
    small_chunks,  # noqa: F401
)
from tests.scenes import needs_shared

pytestmark = pytest.mark.usefixtures("small_chunks")
FORMS = [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}]
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]
XYZ = "property float x\nproperty float y\nproperty float z\n"
FACE = "element face 1\nproperty list uchar int vertex_indices\n"


def text_ply(path, body, properties=XYZ, count=2):
    path.write_text(
        f"ply\nformat ascii 1.0\nelement vertex {count}\n{properties}end_header\n{body}"
    )
    return path


def random_element(rng, name, count, scalars, lists):
    """`lists` gives the lengths that each list may have."""
    kinds = {each: rng.choice(TYPES) for each in scalars}
    names = rng.permutation([*scalars, *lists]).tolist()
    data = np.empty(count, [(each, kinds.get(each, object)) for each in names])
    for each, kind in kinds.items():
        data[each] = random_values(rng, kind, count)
    for each, lengths in lists.items():
        for row in range(count):
            data[each][row] = rng.integers(9, size=rng.choice(lengths))
    lengths = {each: rng.choice(["u1", "i2", "u4"]) for each in lists}
    return PlyElement.describe(data, name, lengths, comments=[f"of {name}"])


def random_ply(path, seed, form):
    rng = np.random.default_rng(seed)
    lists = [{}, {}, {"seen_by": [2]}, {"seen_by": [0, 1, 5]}][seed % 4]
    corners = [[3], [4], [0, 2, 3, 4, 6]][seed % 3]
    own = ["scalar_Classification"] * (seed % 5 < 2)
    elements = [
        random_element(rng, "vertex", 20, ["x", "y", "z", "confidence", *own], lists),
        random_element(rng, "face", 17, ["flags"], {"vertex_indices": corners, "uv": corners}),
        random_element(rng, "edge", rng.integers(3), ["a", "b"], {}),
    ]
    elements = [elements[at] for at in rng.permutation(3)]
    PlyData(elements, comments=["a mesh"], obj_info=["by hand"], **form).write(path)
    return path


def check_with_plyfile(scan, copy):
    old, new = PlyData.read(scan.path), PlyData.read(copy.path)
    assert (old.text, old.comments, old.obj_info) == (new.text, new.comments, new.obj_info)
    assert [(e.name, e.comments) for e in old] == [(e.name, e.comments) for e in new]
    for element in old:
        for name in {each.name for each in element.properties} - {"scalar_Classification"}:
            before, after = element[name], new[element.name][name]
            if before.dtype == object:
                assert all(map(np.array_equal, before, after))
            else:
                np.testing.assert_array_equal(after, before, strict=True)
            if element.name == "vertex" and before.dtype != object:
                np.testing.assert_array_equal(
                    scan[name], before.astype(before.dtype.name), strict=True
                )
    np.testing.assert_array_equal(new["vertex"]["scalar_Classification"], copy.codes())
    assert copy.codes().dtype == "f4"
    faces = old["face"][old["face"].properties[0].name] if "face" in old else []
    if "face" in old and "vertex_indices" in old["face"]:
        faces = old["face"]["vertex_indices"]
    fans = [[c[0], c[k], c[k + 1]] for c in faces for k in range(1, len(c) - 1)]
    assert scan.faces().tolist() == fans if fans else scan.faces() is None


@pytest.mark.filterwarnings("ignore:loadtxt")
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("form", FORMS)
def test_any_layout_is_read_and_copied(tmp_path, form, seed):
    scan = read_scan(random_ply(tmp_path / "a.ply", seed, form))
    assert len(list(scan.chunks())) > 1
    copy = copied(scan, tmp_path / "b.ply")
    check_with_plyfile(scan, copy)
    again = copied(copy, tmp_path / "c.ply", seed=1)
    assert again.fields == copy.fields
    assert copied(again, tmp_path / "d.ply").path.read_bytes() == copy.path.read_bytes()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", [0, 11])
@pytest.mark.parametrize("form", FORMS)
def test_damage_gives_a_message_or_the_right_points(tmp_path, form, seed):
    check_damage(random_ply(tmp_path / "a.ply", seed, form), seed, exact="text" not in form)


@needs_shared
def test_real_files(tmp_path, monkeypatch):
    monkeypatch.setattr("pointmatch.io.formats.records.CHUNK", 2000)
    for path, count in real_files("ply"):
        scan = read_scan(path)
        assert len(scan) == count
        check_with_plyfile(scan, copied(scan, tmp_path / "copy.ply"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_text_copy_differs_only_in_its_classes(tmp_path, end):
    text = (
        f"\ufeffply\nformat ascii 1.0\ncomment Zürich 東\n\nelement vertex 2\n{XYZ}{{}}{FACE}"
        "end_header\n1.50\t2  3{} \n\n+4 nan 6e0{}\n3  0 1 1"
    ).replace("\n", end)
    (tmp_path / "a.ply").write_bytes(text.format("", "", "").encode())
    scan = read_scan(tmp_path / "a.ply")
    np.testing.assert_array_equal(scan.xyz, [[1.5, 2, 3], [4, np.nan, 6]])
    assert scan.faces().tolist() == [[0, 1, 1]]
    write_scan(tmp_path / "b.ply", scan, [7, 2**24])
    expected = text.format(f"property float scalar_Classification{end}", " 7", " 16777216")
    assert (tmp_path / "b.ply").read_bytes() == expected.encode()


@pytest.mark.parametrize(("first", "last"), [("\n", "\r\n"), ("\r\n", "\n"), ("\r", "\r")])
def test_binary_data_may_begin_with_a_line_feed(tmp_path, first, last):
    properties = XYZ.replace("float", "uint8")
    head = f"ply{first}format binary_big_endian 1.0\nelement vertex 1\n{properties}end_header{last}"
    (tmp_path / "a.ply").write_bytes(head.encode() + b"\n\r\n")
    scan = read_scan(tmp_path / "a.ply")
    assert scan.xyz.tolist() == [[10, 13, 10]]
    copied(scan, tmp_path / "b.ply")


@pytest.mark.parametrize("names", ["r g b", "R G B", "diffuse_red diffuse_green diffuse_blue"])
def test_colour_and_coordinates_under_other_names(tmp_path, names):
    values = np.arange(6, dtype="u1")[:, None]
    write_ply(tmp_path / "a.ply", dict(zip([*"XYZ", *names.split()], values, strict=True)))
    scan = read_scan(tmp_path / "a.ply")
    assert [*scan.xyz[0], *(scan[name][0] for name in ("red", "green", "blue"))] == [*range(6)]


@pytest.mark.parametrize(
    ("body", "properties", "cause"),
    [
        ("1 2 3\n4.00 5\n", XYZ, "line 9: expected 3 values"),
        ("1 2 3\n4 5 six\n", XYZ, "line 9: 'six'"),
        ("1.0 2.0 3.0\n", XYZ, "truncated"),
        ("1 2 3 4\n1 2 3 256\n", XYZ + "property uchar red\n", "line 10: red .* uint8.* 256"),
        ("1 2 3 4.5\n1 2 3 4\n", XYZ + "property int label\n", "line 9: label .* 4.5"),
        ("1 2 3\n4 5 6\n3 0 1\n", XYZ + FACE, "line 12: .* ends within"),
        ("1 2 3\n4 5 6\n3 0 1 1 1\n", XYZ + FACE, "line 12: .* more values"),
        ("1 2 3\n4 5 6\n3 0 1 .5\n", XYZ + FACE, "line 12: .* 0.5"),
        ("1 2 3\n4 5 6\n", XYZ + "property real w\n", "line 7: 'real'"),
        ("1 2 3\n4 5 6\n", XYZ + "property float x\n", "line 7: .* two properties"),
        ("1 2 3\n4 5 6\n", XYZ + "element face many\n", "line 7: 'element face many'"),
        ("1 2 3\n4 5 6\n", "property float x\n", "x, y and z"),
    ],
)
def test_bad_text_is_refused_with_its_line(tmp_path, body, properties, cause):
    with pytest.raises(InputError, match=rf"a\.ply.*{cause}"):
        scan = read_scan(text_ply(tmp_path / "a.ply", body, properties))
        scan.faces(), scan["x"]  # a field is parsed when one is used


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
@pytest.mark.parametrize(("points", "faces"), [(900_000_000, 1), (1, 4_000_000_000)])
def test_a_header_that_claims_too_much(tmp_path, form, points, faces):
    face = FACE.replace("1", str(faces))
    head = f"ply\nformat {form} 1.0\nelement vertex {points}\n{XYZ}{face}end_header\n"
    (tmp_path / "a.ply").write_text(head + "1 2 3\n" * 9)
    refused_at_once(tmp_path / "a.ply", f"claims {max(points, faces):,} rows")


def test_a_list_that_claims_too_much_is_neither_read_nor_copied(tmp_path):
    face = FACE.replace("uchar", "uint")
    head = f"ply\nformat binary_little_endian 1.0\nelement vertex 1\n{XYZ}{face}end_header\n"
    (tmp_path / "a.ply").write_bytes(head.encode() + bytes(12) + b"\xff" * 16)
    refused_at_once(tmp_path / "a.ply", "truncated.*'face'")
    with pytest.raises(InputError, match="truncated"):
        write_scan(tmp_path / "b.ply", open_scan(tmp_path / "a.ply"), [1])


def test_a_new_cloud_keeps_its_fields_in_types_that_ply_has(tmp_path):
    xyz = np.array([[6_277_500.001, 2, 3], [np.nan] * 3])
    fields = {"row index": np.array([1, 2**40]), "red": np.array([1, 2], "u2"), "ok": xyz[:, 0] > 0}
    chunk = Classified(Columns(xyz, fields), np.array([2, 6]), np.array([0.5, 1], "f4"))
    with (tmp_path / "a.ply").open("wb") as stream:
        write_cloud(stream, 4, list(fields), [chunk, chunk], ["from\nZurich"])
    ply = PlyData.read(tmp_path / "a.ply")
    assert ply.comments == ["from", "Zurich"]
    assert ply["vertex"].data.dtype.descr[2:] == [
        *[("z", "<f8"), ("row_index", "<f8"), ("red", "<u2"), ("ok", "|i1")],
        *[("scalar_Classification", "<f4"), ("scalar_Class_confidence", "<f4")],
    ]
    assert ply["vertex"].data[2].tolist() == (6_277_500.001, 2, 3, 1, 1, 1, 2, 0.5)
    assert ply["vertex"].data[3].tolist()[3:] == (2**40, 2, 0, 6, 1)
