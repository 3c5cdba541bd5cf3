"""What is saved while the guess, the scan or the classes change."""

import asyncio
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest

from pointmatch import InputError
from pointmatch.labelling.page import jobs, screen
from pointmatch.labelling.page.desk import Desk
from pointmatch.labelling.page.jobs import Guess
from pointmatch.labelling.page.view import View
from tests.labelling_page.driving import TINY, until
from tests.scenes import landscape, save

WORDS = "train", "--clicks", "clicks"


def asking(session):
    desk, session.look = Desk(session), lambda _: None
    session.guesses = [Guess("a", (float(x), 0.0, 0.0), "ground") for x in range(3)]
    desk.next()
    desk.advance()
    return desk


def test_only_a_guess_that_was_seen_is_answered(start, monkeypatch):
    desk, shown = asking(start(*WORDS)), screen.Screen()

    def at(time, act, *args):
        monkeypatch.setattr(screen, "monotonic", lambda: time)
        return act(*args)

    assert desk.confirm(at(1, shown.answered)) is None  # in flight
    at(2, shown.show, None, desk.guess)
    assert at(2.1, shown.answered) is None
    first, queued = at(3, shown.answered), at(3.5, shown.answered)
    assert desk.confirm(first) == "Saved a click on ground."
    at(3.6, shown.show, None, desk.advance())
    assert desk.confirm(queued) is None and desk.choose(1, queued) is None
    assert not any(desk.confirm(at(time, shown.answered)) for time in np.arange(3.6, 6, 0.05))
    assert desk.choose(1, at(7, shown.answered)) == "Saved a click on vegetation."
    assert [c.xyz[0] for c in desk.book.clicks()["a"][12:]] == [0, 1]


def test_a_click_on_one_scan_is_not_saved_in_the_next(start, monkeypatch):
    pytest.importorskip("viser")
    from pointmatch.labelling.page.tab import Tab

    monkeypatch.setattr("pointmatch.labelling.page.tab.Panel", MagicMock())
    tab = Tab(client := MagicMock(), session := start(*WORDS))
    tab.open("a")
    tab.screen.show(View(tab.desk.opened), None)
    click = client.scene.on_click.return_value.call_args_list[0].args[0]
    for _ in range(2):
        asyncio.run(click(MagicMock(ray_origin=(0.0, 0, 30), ray_direction=(0.0, 0, -1))))
    assert "click" in tab._events.get()() and tab.desk.changes
    before = session.book.clicks()
    tab.open("b")
    assert "left out" in tab._events.get()() and session.book.clicks() == before


def test_a_renamed_class_does_not_come_back(start):
    session = start(*WORDS)
    desk, other = asking(session), Desk(session)
    desk.choose(1)
    desk.delete(next(c for c in session.book.clicks()["a"] if c.name == "ground"))
    other.rename_class("soil")
    with pytest.raises(InputError, match="no class 'ground'"):
        desk.confirm(desk.guess)
    other.add_class("ground")
    with pytest.raises(InputError, match="classes have changed"):
        desk.undo()
    session.rename_class("vegetation", "tree")
    assert desk.chosen == "tree" and not session.guesses
    assert {c.name for c in session.book.clicks()["a"]} == {"soil", "tree", "building"}


def test_a_start_names_what_it_leaves_out(start):
    words = *WORDS, "--classes", "{ground: [2], vegetation: [5], building: [6]}"
    start(*words).rename_class("ground", "soil")
    Path("clicks/a.txt").rename("clicks/a_clicks.txt")
    session = start(*words)
    assert session.book.classes().to_dict() == {"soil": [2], "vegetation": [5], "building": [6]}
    assert session.notes == [
        "clicks/a_clicks.txt is not used: no scan has its name.",
        "ground of --classes is left out, as soil has its code.",
    ]
    session = start(*WORDS, "--classes", "{soil: [5], vegetation: [2]}")
    assert session.book.classes().to_dict() == {"soil": [5], "vegetation": [2], "building": [6]}


def test_train_passes_damage_and_noise_and_a_rename_needs_a_new_model(start):
    Path("tiny.yaml").write_text(TINY.replace("30", "2"))
    xyz, codes = landscape()
    save("train/a.laz", xyz, np.where(noise := np.arange(len(xyz)) % 50 == 49, 7, codes))
    Path("train/c.laz").write_bytes(b"junk")
    Path("train/d.laz").write_bytes(Path("train/a.laz").read_bytes()[:-2000])
    session = start(*WORDS)
    session.trainer.run = lambda job, *given, **report: job(*given, *report.values())
    session.train()
    until(lambda: session._learning or not session.job.running)
    with pytest.raises(InputError, match="Wait for the run"):
        session.rename_class("vegetation", "water")
    until(lambda: not session.job.running)
    assert session.job.error is None
    trained, c, d = session.state.splitlines()
    assert trained == "Trained on 24 clicks." and "c.laz" in c and "d.laz" in d
    assert (
        (jobs.answers(Path("train/a.laz"), session.model, None, True).labels < 0) == noise
    ).all()

    session.rename_class("vegetation", "water")
    with pytest.raises(InputError, match="Train first"):
        start(*WORDS).export()
    assert Path("clicks/.pointmatch/before_rename.ckpt").exists()
