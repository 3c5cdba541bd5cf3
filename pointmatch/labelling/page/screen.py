"""What a tab has shown. Events wait in a queue, and mean what was here when they came."""

from time import monotonic

from pointmatch.labelling.page.jobs import Guess
from pointmatch.labelling.page.view import View

GLANCE = 0.3  # seconds. With a flight, it outlasts the wait before a held key repeats


class Screen:
    def __init__(self) -> None:
        self.view: View | None = None
        self.guess: Guess | None = None
        self._disturbed = 0.0

    def show(self, view: View, guess: Guess | None) -> None:
        """Once its points are drawn, and the flight has ended."""
        if guess is not self.guess:
            self._disturbed = monotonic()
        self.view, self.guess = view, guess

    def answered(self) -> Guess | None:
        """What a key that comes now answers. One that is held down answers nothing more."""
        guess, before, self._disturbed = self.guess, self._disturbed, monotonic()
        return guess if self._disturbed - before >= GLANCE else None
