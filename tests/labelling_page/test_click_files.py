import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pointmatch import InputError
from pointmatch.io.clicks import Click, read_clicks, write_clicks
from pointmatch.labelling.page.book import ClickBook
from pointmatch.labelling.page.names import checked_name

XYZ = (770_512.31, 6_277_531.070000001, -0.1)
FORMS = {
    "old,1,2,3": "\nnew,770512.31,6277531.070000001,-0.1\n",
    "\ufeffold;1,5;2;3\r\n": "new;770512,31;6277531,070000001;-0,1\r\n",
    "1\t2\t3\told\n# the end\n": "770512.31\t6277531.070000001\t-0.1\tnew\n",
    "My picks\nold 1 2 3\n\n": "new 770512.31 6277531.070000001 -0.1\n",
    "id,Z,class,X,Y,note\n7,3,old,1,2,seen\n": ",-0.1,new,770512.31,6277531.070000001\n",
    "id x y z label\n7 1 2 3 old\n": "- 770512.31 6277531.070000001 -0.1 new\n",
    "northing;easting;elevation;name\r\n": "6277531.070000001;770512.31;-0.1;new\r\n",
}
NAMES = ["a, b", 'the "big" one', "<img src=x onerror=alert(1)>", "../up", "a;b", "#x", "Bäume 2"]


def book_at(place):
    return ClickBook(Path(place), {"a": Path("a.laz"), "b": Path("b.laz")})


def add(book, name, xyz=XYZ):
    book.add_class(name)
    return book.put("a", Click(name, xyz), lambda click: click.xyz == xyz)


def held(path):
    return [(click.name, click.xyz) for click in read_clicks(path)]


@pytest.mark.parametrize("text", FORMS)
def test_a_file_keeps_its_lines_and_its_form(text, tmp_path):
    (path := tmp_path / "A.CSV").write_bytes(text.encode())
    book, before = book_at(tmp_path), held(path)
    change = add(book, "new")
    assert path.read_bytes().decode() == text + FORMS[text]
    book.undo(change)
    assert path.read_bytes().decode() in (text, text + "\n")

    for name in NAMES:
        change = add(book, book.add_class(name))
        assert held(path) == [*before, (name, XYZ)]
        book.undo(change)
    if before:
        for old, new in zip(["OLD", *NAMES], [f"{each}s" for each in NAMES], strict=False):
            book.rename_class(f"{old}s" if old in NAMES else old, new)
            assert held(path) == [(new, before[0][1])]
        book.rename_class(new, "old")
        assert path.read_bytes().decode() in (text, text + "\n")
    assert sorted(each.name for each in tmp_path.iterdir()) == [".pointmatch", "A.CSV"]


@pytest.mark.parametrize("name", ["", "?ground", "=1+1", "12", "Point #3", "a\0b", "x" * 61])
def test_a_name_that_would_not_come_back_is_refused(name, tmp_path):
    with pytest.raises(InputError, match="name"):
        book_at(tmp_path / "new").add_class(name)
    assert not (tmp_path / "new").exists()


def test_classes_keep_their_order_and_need_no_clicks(tmp_path):
    book = book_at(tmp_path / "new")
    for name in ("wall", "floor", "Wall", "typo", "bed"):
        book.add_class(name)
    add(book, "floor")
    (tmp_path / "new/b.txt").write_text("?bed,1,2,3\n")
    book.remove_class("typo")
    with pytest.raises(InputError, match="without clicks"):
        book.remove_class("floor")
    with pytest.raises(InputError, match="already"):
        book.rename_class("floor", "BED")
    assert book_at(tmp_path / "new").classes().names == ("wall", "floor", "bed")
    assert [click.name for own in book.checked().values() for click in own] == ["floor"]


def test_undo_puts_a_line_back_and_spares_later_clicks(tmp_path):
    (path := tmp_path / "a.txt").write_text(text := "old, 1.50, 2, 3\nother,4,5,6\n")
    first, second = book_at(tmp_path), book_at(tmp_path)
    change = add(first, "new", (1.5, 2.0, 3.0))
    add(second, "theirs", (7.0, 8.0, 9.0))
    first.undo(change)
    assert path.read_text() == text + "theirs,7.0,8.0,9.0\n"
    change = add(first, "mine")
    add(second, "theirs")
    with pytest.raises(InputError, match="changed elsewhere"):
        first.undo(change)
    assert held(path)[-1] == ("theirs", XYZ)


def test_servers_on_one_folder_lose_no_click(tmp_path):
    def clicking(number):
        book = book_at(tmp_path)
        for x in range(10):
            add(book, "ground", (float(x), float(number), 0.0))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(clicking, range(3)))
    assert len(set(held(tmp_path / "a.txt"))) == 30


def test_no_scan_is_written_to_and_no_file_that_cannot_be_read(tmp_path):
    (scan := tmp_path / "a.txt").write_text("1 2 3\n")
    add(book := ClickBook(tmp_path, {"a": scan}), "ground")
    assert scan.read_text() == "1 2 3\n" and held(tmp_path / "a.csv") == [("ground", XYZ)]
    with pytest.raises(InputError, match="is a file"):
        ClickBook(scan, {"a": scan})
    (tmp_path / "a.csv").write_text(broken := "ground,1,2,3\nground,1,2\n")
    with pytest.raises(InputError, match="line 2"):
        add(book, "ground")
    assert (tmp_path / "a.csv").read_text() == broken


def test_any_accepted_name_comes_back_also_as_a_guess(tmp_path):
    parts, rng = [*",,;; \"'#/.x2ä", "1.5", ", 2", "floor"], random.Random(0)
    for typed in ["floor, 2", *("".join(rng.choices(parts, k=5)) for _ in range(150))]:
        try:
            name = checked_name(typed)
        except InputError:
            continue
        clicks = [Click("?" + name, XYZ), Click(name, XYZ)]
        write_clicks(tmp_path / "a.txt", clicks)
        assert held(tmp_path / "a.txt") == [(click.name, XYZ) for click in clicks]


def test_links_and_modes_are_kept_and_nothing_outside_is_written(tmp_path):
    (folder := tmp_path / "clicks").mkdir()
    for path, link in ((folder / "kept", "a.txt"), (tmp_path / "outside", "b.txt")):
        path.write_text("old,1,2,3\n")
        path.chmod(0o640)
        (folder / link).symlink_to(path)
    add(book := book_at(folder), "new")
    with pytest.raises(InputError, match="links to"):
        book.put("b", None, lambda _: True)
    with pytest.raises(InputError, match="links to"):
        book.rename_class("old", "other")
    assert (folder / "kept").stat().st_mode & 0o777 == 0o640
    assert held(folder / "kept") == [("old", (1, 2, 3)), ("new", XYZ)]
    assert held(folder / "b.txt") == [("old", (1, 2, 3))] and (folder / "b.txt").is_symlink()


def test_the_only_click_under_a_title_can_be_deleted(tmp_path):
    (path := tmp_path / "a.txt").write_text("Survey of 3.5 ha\nold,1,2,3\n")
    change = (book := book_at(tmp_path)).put("a", None, lambda _: True)
    assert path.read_text() == "# Survey of 3.5 ha\n"
    book.undo(change)
    assert held(path) == [("old", (1, 2, 3))]
