from decimal import Decimal

import numpy as np
import pytest

from pointmatch import InputError
from pointmatch.io.formats import lines as module
from pointmatch.io.formats.columns import guess_fields
from pointmatch.io.formats.lines import read_lines


def blocks(tmp_path, text, **options):
    (tmp_path / "a.txt").write_bytes(text.encode())
    with (tmp_path / "a.txt").open("rb") as file:
        return list(read_lines(file, **options)), file.read()


def test_numbers_are_rounded_as_python_rounds_them(tmp_path):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=5000) * 10.0 ** rng.integers(-25, 25, 5000)).tolist()
    forms = (".3f", ".9f", "g", ".15g", ".17g", ".18e", ".25E", "+", "")
    words = [format(value, form) for value in values for form in forms]
    ties = [(Decimal(value) + Decimal(np.nextafter(value, 0))) / 2 for value in values]
    words += [format(tie, form) for tie in ties for form in (".16e", ".17e", ".18e")]
    words += [f"{2**52 + n}.5" for n in range(9)] + [str(2**53 + 1), "9" * 19, "9" * 20]
    words += ["nan", "-inf", "Infinity", "-0.0", "1e400", "5e-324", ".5", "5.", "007"]
    found = np.concatenate([each.numbers(1) for each in blocks(tmp_path, "\n".join(words))[0]])
    assert found.tobytes() == np.array([*map(float, words)]).tobytes()


@pytest.mark.parametrize("word", ["-", ".", "1.2.3", "1e", "1e+x5", "1_0", "1,5", "0x10", "--1"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_what_is_no_number_names_its_line(tmp_path, word, end):
    found, _ = blocks(tmp_path, end.join(["1 2", "", "3 4", f"5 {word}"]), size=2)
    with pytest.raises(InputError, match=r"a\.txt, line 4: .* in column 2 is no number"):
        found[1].numbers(2)


@pytest.mark.parametrize("seed", range(20))
def test_blocks_hold_every_byte_and_stop_after_the_last_row(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(module, "BLOCK", int(rng.integers(16, 60)))
    end, gap = rng.choice(["\n", "\r\n", "\r"]), rng.choice([" ", "\t", "  "])
    empty = [rng.choice(["", "", end, f" {end}"]) for _ in range(30)]
    rows = [f"{empty[n]}{' ' * (n % 2)}{n}{gap}7%s{' ' * (n % 3)}{end}" for n in range(30)]
    text = "".join(rows)
    found, rest = blocks(tmp_path, text.replace("%s", "") + "3 0 1 2", limit=30, size=4)
    assert rest == b"3 0 1 2" and max(map(len, found)) <= 4
    assert np.concatenate([each.numbers(2)[:, 0] for each in found]).tolist() == [*range(30)]
    copy = b"".join(
        each.with_columns({-1: np.full(len(each), 120)}, [np.full(len(each), 0.25)])
        for each in found
    )
    assert copy.decode() == text.replace("7%s", "120 0.250000000")


def test_a_line_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "BLOCK", 64)
    with pytest.raises(InputError, match="line 2: the line does not end"):
        blocks(tmp_path, "1 2 3\n" + "1" * 200)


def columns(layout, n=500):
    rng = np.random.default_rng(0)
    light, normals = rng.uniform(30, 220, n), rng.normal(size=(3, n))
    colour = light + rng.uniform(-30, 30, (3, n))
    kinds = {
        "I": [rng.integers(0, 256, n)],
        "signed": [rng.integers(-2048, 2048, n)],
        "share": [rng.beta(1, 3, n)],
        "rgb": colour.round(),
        "rgb16": colour.round() * 256,
        "rgb1": colour / 255,
        "noise": rng.integers(0, 256, (4, n)),
        "normals": normals / np.linalg.norm(normals, axis=0),
        "codes": [rng.integers(0, 13, n)],
        "sure": [rng.uniform(0.4, 1, n)],
    }
    return np.vstack([rng.normal(size=(3, n)), *(kinds[kind] for kind in layout.split())]).T


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("", {}),
        ("codes", {}),
        ("I", {"intensity": 3}),
        ("share codes", {"intensity": 3}),
        ("rgb", {"red": 3}),
        ("rgb1", {"red": 3}),
        ("rgb16 codes", {"red": 3}),
        ("rgb I", {"red": 3}),
        ("I rgb", {"intensity": 3, "red": 4}),
        ("signed rgb", {"intensity": 3, "red": 4}),
        ("share rgb1", {"intensity": 3, "red": 4}),
        ("normals", {"nx": 3}),
        ("normals rgb", {"nx": 3, "red": 6}),
        ("rgb normals", {"red": 3, "nx": 6}),
        ("noise", {}),
    ],
)
@pytest.mark.parametrize("added", ["", "codes", "sure codes", "codes codes", "sure codes codes"])
def test_columns_that_a_copy_appends_change_no_guess(layout, expected, added):
    table = columns(f"{layout} {added}")
    fields, last = guess_fields(table), table.shape[1] - 1
    assert {name: fields[name] for name in ("red", "intensity", "nx") if name in fields} == expected
    assert all(fields[f"column_{column + 1}"] == column for column in range(3, last + 1))
    if added:
        assert fields["label"] == last
    if added == "sure codes":
        assert fields["class_confidence"] == last - 1
    if not added and layout.endswith("rgb"):
        assert "label" not in fields
