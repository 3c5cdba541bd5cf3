"""The controls of a tab. They pass each event on, and show what they are given."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from viser import Icon

from pointmatch.labelling.page import texts
from pointmatch.viz.colours import class_colours
from pointmatch.viz.layers import printable

if TYPE_CHECKING:
    from pointmatch.labelling.page.tab import Tab

DIGITS = "1234567890"


class Panel:
    def __init__(self, gui: Any, tab: "Tab") -> None:  # viser types each `value` as read-only
        self.gui, self.tab, self.desk = gui, tab, tab.desk
        self.scans = _titles(tab.session.scans)
        self._buttons: list[Any] = []
        gui.main_panel.dock_right()
        gui.main_panel.set_width(330)
        self.banner = gui.add_html("")
        self._add_view()
        self._add_classes()
        self._add_model()
        gui.add_html(texts.keys())
        for number, digit in enumerate(DIGITS):
            self._key(f"Class {number + 1}", digit, self._answer(partial(self.desk.choose, number)))
        self._key("Undo", "Z", self._plain(self.desk.undo), "cmd/ctrl")
        self._key("Next suggestion", "N", self._plain(self.desk.next))
        self._key("Confirm the suggestion", "enter", self._answer(self.desk.confirm))
        self._key("Leave the suggestions", "escape", self._plain(self.desk.dismiss))

    def show(self, colourings: Sequence[str]) -> None:
        """viser sends only what has changed."""
        desk, session = self.desk, self.tab.session
        if colourings and tuple(colourings) != self.colour.options:
            self.colour.options = colourings
        self.undo.disabled, running = not desk.changes, session.job.running
        self.train.visible, self.stop.visible = not running, running
        self.bar.visible, self.bar.value = running, round(100 * session.progress)
        self.export.disabled = running or not session.model.exists()
        self.anew.visible = not self.export.disabled
        self.status.content = texts.status(desk)
        self._show_classes()

    def show_scan(self) -> None:
        if opened := self.desk.opened:
            self.scan.value = next(k for k, name in self.scans.items() if name == opened.name)

    def _show_classes(self) -> None:
        classes, chosen = self.desk.book.classes(), self.desk.chosen
        names = Counter(click.name for own in self.desk.book.clicks().values() for click in own)
        while len(self._buttons) > len(classes):
            self._buttons.pop().remove()
        with self.classes:
            for number in range(len(self._buttons), len(classes)):
                self._buttons.append(button := self.gui.add_button("", order=number - 1e6))
                button.on_click(self._answer(partial(self.desk.choose, number)))
        counts = Counter[int | None]()
        for name, count in names.items():
            counts[classes.index(name)] += count
        for number, (button, name) in enumerate(zip(self._buttons, classes.names, strict=True)):
            key = f"{DIGITS[number]} · " if number < len(DIGITS) else ""
            button.label = f"{key}{printable(name)} ({counts[number]:,})"
            button.color = tuple(round(255 * each) for each in class_colours(classes)[number])
            button.icon = Icon.HAND_CLICK if name == chosen else None

    def _add_view(self) -> None:
        gui, tab = self.gui, self.tab
        self.scan = gui.add_dropdown("Scan", list(self.scans))
        self.colour = gui.add_dropdown("Colour by", ["Height"])
        self.cut = gui.add_slider("Hide above, %", 0, 100, 1, 100, marks=(), hint="As for ceilings")
        self.size = gui.add_slider("Point size", 0.3, 2.5, 0.1, 1.0, marks=())
        self.legend = gui.add_html("")
        self.scan.on_update(tab.queued(lambda _: tab.open(self.scans[self.scan.value])))
        for control in (self.colour, self.cut, self.size):
            control.on_update(tab.queued(lambda _: None))

    def _add_classes(self) -> None:
        def named(action: str) -> str | None:
            if action == "Remove":
                return self.desk.remove_class()
            act = self.desk.add_class if action == "Add" else self.desk.rename_class
            said, self.name.value = act(self.name.value), ""
            return said

        with self.gui.add_folder("Classes, and their clicks") as self.classes:
            with self.gui.add_form(None) as form:
                self.name = self.gui.add_text("Name", "")
            self.actions = self.gui.add_button_group(
                "", ["Add", "Rename", "Remove"], hint="Rename and Remove act on the chosen class"
            )
            self.undo = self._button("Undo (Ctrl+Z)", self.desk.undo, Icon.ARROW_BACK_UP, "gray")
        form.on_submit(self.tab.queued(lambda _: named("Add")))
        self.actions.on_click(self.tab.queued(lambda _: named(self.actions.value)))

    def _add_model(self) -> None:
        gui, session = self.gui, self.tab.session
        with gui.add_folder("Model"):
            self.train = self._button("Train", self.tab.train, Icon.PLAYER_PLAY)
            self.stop = self._button("Stop", session.trainer.stop, Icon.PLAYER_STOP, "red")
            self.bar = gui.add_progress_bar(0, animated=True)
            self.anew = gui.add_checkbox("Start anew", False, hint="Forget the last model")
            self._button("Next suggestion (N)", self.desk.next, Icon.FOCUS_2)
            self.export = self._button("Export", session.export, Icon.DOWNLOAD)
            self.status = gui.add_html("")

    def _button(self, label: str, act: Callable[[], Any], icon: Any, color: Any = None) -> Any:
        button = self.gui.add_button(label, icon=icon, color=color)
        button.on_click(self._plain(act))
        return button

    def _key(self, label: str, key: Any, callback: Any, modifier: Any = None) -> None:
        self.gui.add_command(label, hotkey=key, modifier=modifier).on_trigger(callback)

    def _plain(self, act: Callable[[], Any]) -> Any:
        return self.tab.queued(lambda _: act())

    def _answer(self, act: Callable[[Any], Any]) -> Any:
        return self.tab.queued(lambda _, seen: act(seen), self.tab.screen.answered)


def _titles(scans: dict[str, Any]) -> dict[str, str]:
    """Two names that are no UTF-8 may look alike."""
    titles: dict[str, str] = {}
    for number, (name, path) in enumerate(scans.items()):
        title = printable(path.name)
        titles[f"{title} ({number + 1})" if title in titles else title] = name
    return titles
