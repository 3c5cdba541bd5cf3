import csv

import laspy
import numpy as np
import pytest
from plyfile import PlyData, PlyElement

from pointmatch import InputError, read_scan, write_scan
from pointmatch.io.atomic import atomic_write
from pointmatch.io.files import copy_name
from tests.scenes import SHARED, landscape, needs_shared, save


def check_copy(path, folder):
    """All but the classes is as it was."""
    scan = read_scan(path)
    codes = np.arange(len(scan)) % 31
    write_scan(written := folder / f"copy_{copy_name(path)}", scan, codes)
    copy = read_scan(written)
    assert np.array_equal(copy.codes(), codes) and copy.xyz.tobytes() == scan.xyz.tobytes()
    for name in set(scan.fields) - {"classification", "scalar_Classification"}:
        np.testing.assert_array_equal(copy[name], scan[name], strict=path.suffix != ".e57")
    if path.suffix == ".ply":
        old, new = PlyData.read(path), PlyData.read(copy.path)
        assert (old.text, old.comments, len(old)) == (new.text, new.comments, len(new))
        for element in old:
            for name in (each.name for each in element.properties if each.name not in scan):
                assert all(map(np.array_equal, element[name], new[element.name][name]))
    elif path.suffix in (".las", ".laz"):

        def records(file):
            header = laspy.read(file).header
            kept = (r for r in (*header.vlrs, *(header.evlrs or [])) if r.user_id != "copc")
            described = [(r.user_id, r.record_id) for r in kept]
            return header.version, header.point_format.id, [*header.scales], described

        assert records(path) == records(copy.path)
    return copy


@pytest.mark.parametrize(("name", "point_format"), [("s.las", 1), ("s.laz", 3), ("s.laz", 8)])
def test_las_keeps_its_fields_flags_and_crs(tmp_path, name, point_format):
    xyz, codes = landscape()
    rng = np.random.default_rng(0)
    fields = {"gps_time": rng.random(len(xyz)), "withheld": rng.integers(2, size=len(xyz))}
    las = laspy.read(save(tmp_path / name, xyz, codes, point_format, **fields))
    las.add_extra_dim(laspy.ExtraBytesParams("range", "f4"))
    las["range"] = rng.random(len(xyz))
    las.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["RGF93"]'))
    las.write(tmp_path / name)
    copy = laspy.read(check_copy(tmp_path / name, tmp_path).path)
    assert copy.vlrs.get("WktCoordinateSystemVlr")[0].string == 'PROJCS["RGF93"]'
    assert copy.header.are_points_compressed == name.endswith("z")


@pytest.mark.parametrize("corners", [3, 4])
@pytest.mark.parametrize("form", [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}])
def test_ply_keeps_its_fields_and_faces(tmp_path, corners, form):
    columns = [*landscape()[0][:9].T, np.arange(9, dtype="u2")]
    vertices = np.rec.fromarrays(columns, names="x,y,z,label")
    faces = np.array(
        [(range(i, i + corners),) for i in range(5)], [("vertex_indices", "i4", corners)]
    )
    elements = [PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")]
    PlyData(elements, comments=["a mesh"], **form).write(tmp_path / "mesh.ply")
    assert check_copy(tmp_path / "mesh.ply", tmp_path).fields[-1] == "scalar_Classification"


@needs_shared
def test_real_files_from_other_tools(tmp_path):
    with (SHARED / "formats/files.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) > 35
    for row in rows:
        assert len(check_copy(SHARED / "formats" / row["file"], tmp_path)) == int(row["points"])


def test_fields_are_found_whatever_their_spelling(tmp_path):
    xyz, codes = landscape()
    scan = read_scan(save(tmp_path / "S.PLY", xyz, scalar_Label=codes.astype("f4")))
    assert np.array_equal(scan.codes(), codes) and "LABEL" in scan and "intensity" not in scan


@pytest.mark.parametrize(
    ("name", "codes", "cause"),
    [
        ("out.las", [64] * 3600, "from 0 to 31"),
        ("out.las", [2] * 5, "one whole class code"),
        ("out.ply", [2] * 3600, "keep its format"),
        ("in.las", [2] * 3600, "is an input"),
    ],
)
def test_what_cannot_be_written_leaves_nothing(tmp_path, name, codes, cause):
    scan = read_scan(save(tmp_path / "in.las", *landscape(), point_format=1))
    with pytest.raises(InputError, match=cause):
        write_scan(tmp_path / name, scan, codes)
    assert list(tmp_path.iterdir()) == [scan.path]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["s.laz", "s.ply"])
def test_no_copy_is_made_of_a_file_that_has_changed(tmp_path, name):
    xyz, codes = landscape()
    scan = read_scan(save(tmp_path / name, xyz))
    save(scan.path, xyz[:9])
    with pytest.raises(InputError, match="has changed"):
        write_scan(tmp_path / f"copy_{name}", scan, codes)
    assert list(tmp_path.iterdir()) == [scan.path]
