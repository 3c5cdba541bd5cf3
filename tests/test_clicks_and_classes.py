import numpy as np
import pytest

from pointmatch import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.clicks import Click, read_clicks, write_clicks

XYZ = (770500.25, 6277500.5, -4.0)


def read(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    return [(click.name, click.xyz) for click in read_clicks(tmp_path / "a.txt")]


@pytest.mark.parametrize(
    "text",
    [
        "low wall,770500.25,6277500.5,-4",
        "\ufefflow wall,770500.25,6277500.5,-4\r\n\r\n",
        'name,x,y,z\n"low wall", 770500.25, 6277500.5, -4.0,\n,,,\n',
        "Label;X;Y;Z\nlow wall;770500,25;6277500,5;-4\n",
        "770500.25\t6277500.5\t-4\tlow wall\n",
        "sep=;\n# Exported: 2027-01-05\nlow wall;770500.25;6277500.5;-4\n",
        "Site 7,,,\n\nid,Z,Y,X,class,note\n1,-4,6277500.5,770500.25,low wall,checked\n",
        "low wall  770500.25 6277500.5 -4e0\n",
        "//X,Y,Z,Class\r770500.25,6277500.5,-4,low wall  \r",
        '# name x y z\n"low wall" 770500.25 6277500.5 -4\n# checked, 1.5 m high\n',
        "Picked with CloudCompare 2.13\nlow wall,770500.25,6277500.5,-4\n// end\n",
        "No;Northing [m];Easting [m];Elevation [m];Class\n1;6277500,5;770500,25;-4;low wall\n",
        "name,class,X (m),Y (m),Z (m),code\nP1,low wall,770500.25,6277500.5,-4,7\n",
        "name,x,y,z\nlow wall,770500.25,6277500.5,-4\nname,x,y,z\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == [("low wall", XYZ)]


def test_a_name_may_hold_a_comma(tmp_path):
    assert read(tmp_path, "tree, dead,1,2,3") == [("tree,dead", (1, 2, 3))]


@pytest.mark.parametrize("line", ["1,2,3", "0,1,2,3", "a,1,2", "a,1,nan,3", "a,1,5,2,5,3,5"])
def test_what_is_no_click_names_its_line(tmp_path, line):
    with pytest.raises(InputError, match=r"a\.txt, line 2"):
        read(tmp_path, f"a,1,2,3\n{line}")


@pytest.mark.parametrize("line", ["ground,770500.25", "ground,7,?,3"])
def test_a_broken_first_click_is_not_taken_for_a_title(tmp_path, line):
    with pytest.raises(InputError, match=r"a\.txt, line 1"):
        read(tmp_path, f"{line}\na,1,2,3")


@pytest.mark.parametrize(
    ("line", "cause"),
    [("a;770.500,25;2;3", "Thousands separators"), ("a,1,5,2,5,3,5", "decimal signs")],
)
def test_a_misspelt_number_gets_its_cause(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"line 1: .*{cause}"):
        read(tmp_path, line)


def test_written_clicks_come_back_to_the_bit(tmp_path):
    points = np.random.default_rng(0).normal(0, 1e6, (50, 3)).tolist()
    write_clicks(tmp_path / "a.txt", [Click("forêt", tuple(point)) for point in points])
    assert [(c.name, [*c.xyz]) for c in read_clicks(tmp_path / "a.txt")] == [
        ("forêt", point) for point in points
    ]


def test_names_get_their_asprs_codes_or_free_ones():
    classes = Classes.from_names(["car", "Ground", "ground", "vegetation", "low_vegetation"])
    assert classes.to_dict() == {
        "car": [23],
        "ground": [2],
        "low_vegetation": [3],
        "vegetation": [5, 4],
    }
    assert Classes.parse("{ground: null, floor: 2}").legend() == "ground = 23, floor = 2"


def test_the_first_code_is_written_and_unlisted_ones_are_unlabelled():
    classes = Classes.parse({"ground": [2], "vegetation": [5, 3, 4]})
    assert classes.to_labels(np.array([3, 2, 9, 5])).tolist() == [1, 0, -1, 1]
    assert classes.to_codes(np.array([1, 0])).tolist() == [5, 2]


@pytest.mark.parametrize(
    "text", ["{a: 1}", "{a: 1, b: 1}", "{a: 1, A: 2}", "{a: x, b: 2}", "{a: -1, b: 2}", "{a: [1"]
)
def test_a_bad_class_map_is_refused(text):
    with pytest.raises(InputError, match="class map"):
        Classes.parse(text)
