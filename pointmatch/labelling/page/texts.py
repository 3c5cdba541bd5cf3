"""The page's own HTML. It is built as a tree, so that names stay text."""

from xml.etree.ElementTree import Element, tostring

import numpy as np

from pointmatch.labelling.page.desk import Desk
from pointmatch.labelling.page.picture import Picture, pale
from pointmatch.viz.colours import css, ramp
from pointmatch.viz.layers import printable
from pointmatch.viz.markup import tag

_TEXT = "font-size:12px;line-height:1.45;padding:0 10px 6px;overflow-wrap:anywhere;"
_BANNER = (
    "position:fixed;left:16px;bottom:16px;max-width:calc(100vw - 400px);padding:8px 14px;"
    "border-radius:6px;font-size:15px;line-height:1.5;pointer-events:none;color:#fff;"
    "overflow-wrap:anywhere;background:"
)
_WORK = {
    "points": "Sorting the points, for full detail…",
    "superpoints": "Finding how far clicks spread…",
    "prediction": "Predicting this scan…",
}
KEYS = {
    "Click": "label a point",
    "Shift+click": "delete a mark",
    "Alt+click": "turn around that point",
    "Drag, right-drag, wheel": "turn, move, zoom",
}


def banner(desk: Desk, said: str, failed: bool) -> str:
    """What just happened, and what to do now."""
    lines = [tag("div", tag("b", printable(_advice(desk))))] if not failed else []
    lines += [tag("div", printable(line)) for line in said.splitlines()]
    colour = "#b3261e" if failed else "#a3007f" if desk.guess else "#1d232ae0"
    return _html(tag("div", *lines, style=_BANNER + colour, id="banner", role="status"))


def status(desk: Desk) -> str:
    job, tasks = desk.session.job, desk.opened.tasks if desk.opened else {}
    lines = [_note(f"Failed: {job.error}", True) if job.error else _note(desk.session.state)]
    for name, task in tasks.items():
        if task.error:
            lines.append(_note(f"No {name}: {task.error}", True))
        elif task.running and not job.running:
            lines.append(_note(_WORK[name]))
    return _html(tag("div", *lines, style=_TEXT, id="status"))


def legend(by: str, scale: tuple[str, str] | None, picture: Picture) -> str:
    row, parts = "display:flex;gap:8px;align-items:center", []
    if scale:
        stops = ramp(np.linspace(0, 1, 5))
        colours = ",".join(map(css, stops if by == "Confidence" else pale(stops)))
        bar = tag("span", style=f"flex:1;height:8px;background:linear-gradient(90deg,{colours})")
        parts.append(tag("div", scale[0], bar, scale[1], style=row))
    shown, count = len(picture.points), picture.cloud.count
    some = f"{shown:,} of {count:,} points" + ", with all in the middle" * (picture.split < shown)
    parts.append(tag("div", some if shown < count else f"{count:,} points"))
    return _html(tag("div", *parts, style=_TEXT + "color:#56606b", id="legend"))


def keys() -> str:
    rows = (tag("div", tag("b", key), f": {text}") for key, text in KEYS.items())
    return _html(tag("div", *rows, style=_TEXT + "color:#56606b"))


def _advice(desk: Desk) -> str:
    if desk.guess and desk.guess.name:
        return f"Is this {desk.guess.name}? Enter: yes. Number: another class. N: skip. Esc: leave."
    if desk.guess:
        return "What is this? Press the number of its class. N: skip. Esc: leave."
    if desk.waiting:
        return "Looking for the places that are most worth a click…"
    if not desk.opened:
        return "One moment."
    if not (chosen := desk.chosen):
        return "Add your classes on the right: type a name, such as ground, and press Enter."
    return f"Click points of {chosen}. Number keys choose the class."


def _note(text: str, failed: bool = False) -> Element:
    lines = (tag("div", printable(line)) for line in text.splitlines())
    return tag("div", *lines, style="color:#b3261e" * failed)


def _html(element: Element) -> str:
    return tostring(element, "unicode", method="html")
