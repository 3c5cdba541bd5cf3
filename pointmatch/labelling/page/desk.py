"""What one tab does: choosing a class, clicking, undoing, and answering suggestions."""

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.clicks import Click
from pointmatch.labelling.page.book import Change
from pointmatch.labelling.page.jobs import Guess
from pointmatch.labelling.page.opened import Opened
from pointmatch.labelling.page.session import Session


class Desk:
    """Each action returns what there is to say of it."""

    def __init__(self, session: Session) -> None:
        self.session, self.book = session, session.book
        self.opened: Opened | None = None
        self.guess: Guess | None = None  # that awaits an answer
        self.waiting = False  # for the next one
        self.changes: list[Change] = []
        self._chosen, self._number = "", 0

    @property
    def chosen(self) -> str | None:
        classes = self.book.classes()
        if (at := classes.index(self._chosen)) is not None:  # else it was renamed or removed
            self._number = at
        return classes.names[min(self._number, len(classes) - 1)] if classes.names else None

    def open(self, name: str) -> None:
        self.opened = self.session.open(name)

    def choose(self, number: int, seen: Guess | None = None) -> str | None:
        """It also answers the suggestion that was seen, if that is still the one."""
        names = self.book.classes().names
        if number >= len(names):
            return None
        self._chosen, self._number = names[number], number
        return self._answer(seen, names[number])

    def add_class(self, typed: str) -> None:
        self._chosen = self.book.add_class(typed)

    def rename_class(self, typed: str) -> str:
        old = self.chosen or ""
        had_model = self.session.model.exists()
        self._chosen = self.session.rename_class(old, typed)
        self.changes.clear()  # they hold the old name
        self.dismiss()
        return f"Renamed {old} to {self._chosen}." + had_model * " Train again, for a new model."

    def remove_class(self) -> str:
        self.book.remove_class(name := self.chosen or "")
        return f"Removed {name}."

    def label(self, xyz: tuple[float, float, float], name: str | None = None) -> str:
        """A click that means the same point gives way, as a fit refuses two classes on one."""
        if not (name := name or self.chosen):
            raise InputError("Add a class first: type its name on the right, and press Enter.")
        assert self.opened is not None
        cloud = self.opened.cloud

        def is_same(click: Click) -> bool:
            near = np.abs(np.subtract(click.xyz, xyz)).max() <= cloud.leeway
            if click.xyz == xyz or not near:
                return bool(near)
            point = cloud.nearest(click.xyz)
            return point is not None and tuple(point["xyz"]) == xyz

        self.changes.append(change := self.book.put(self.opened.name, Click(name, xyz), is_same))
        return f"Changed the click to {name}." if change.removed else f"Saved a click on {name}."

    def delete(self, click: Click) -> str:
        assert self.opened is not None
        self.changes.append(self.book.put(self.opened.name, None, lambda c: c.xyz == click.xyz))
        return f"Deleted a click on {click.name}."

    def undo(self) -> str:
        if not self.changes:
            return "There is nothing to undo."
        self.book.undo(change := self.changes.pop())
        here = self.opened and self.opened.name == change.scan
        return "Undone." if here else f"Undone, in {change.scan}."

    def next(self) -> None:
        self.guess, self.waiting = None, True
        if not self.session.guesses:
            self.session.look(self.opened.name if self.opened else None)

    def advance(self) -> Guess | None:
        """The suggestion that was waited for, once it has come."""
        session = self.session
        if not self.waiting or session.looking.running:
            return None
        try:
            guess = session.guesses.pop(0)
        except IndexError:
            if session.looking.error:
                self.waiting = False
                raise InputError(session.looking.error) from None
            self.next()  # another tab took the last, or a new model has come
            return None
        self.waiting = False
        session.offered.add(guess[:2])
        classes = self.book.classes()
        at = classes.index(guess.name or "")
        self.open(guess.scan)
        self.guess = guess._replace(name=None if at is None else classes.names[at])
        return self.guess

    def confirm(self, seen: Guess | None) -> str | None:
        return self._answer(seen, seen.name) if seen and seen.name else None

    def dismiss(self) -> None:
        self.guess, self.waiting = None, False

    def _answer(self, seen: Guess | None, name: str) -> str | None:
        if seen is None or seen is not self.guess:
            return None
        said = self.label(seen.xyz, name)
        self.next()
        return said
