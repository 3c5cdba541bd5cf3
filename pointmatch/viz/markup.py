"""HTML as a tree, so that every string in it stays text."""

from xml.etree.ElementTree import Element, tostring

import numpy as np

from pointmatch.viz.colours import css

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d232a; background: #fff;
  max-width: 1240px; margin: 0 auto; padding: 24px; overflow-wrap: anywhere }
h1 { font-size: 26px; margin: 0 }
h2 { font-size: 19px; margin: 36px 0 10px; padding-bottom: 4px; border-bottom: 1px solid #d8dde3 }
h3 { font-size: 15px; margin: 18px 0 6px }
p { margin: 6px 0; color: #56606b }
pre { background: #f4f6f8; padding: 12px; white-space: pre-wrap; font-size: 13px }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: 3px 10px; text-align: right; border-bottom: 1px solid #e8ebef }
th { font-weight: 600; vertical-align: bottom }
th:first-child, .facts td { text-align: left }
th span { display: inline-block; max-width: 22em; overflow-wrap: break-word }
.facts td { overflow-wrap: anywhere }
.facts th { vertical-align: top; white-space: nowrap }
.upright th + th span { writing-mode: vertical-rl; rotate: 180deg; max-height: 10em }
.upright td, .upright th + th { padding: 3px 5px; text-align: center }
.scroll { overflow: auto; max-width: 100% }
.row { display: flex; flex-wrap: wrap; gap: 14px 48px; align-items: start }
.row > * { max-width: 100% }
.grid { display: grid; gap: 16px; grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)) }
.pictures { grid-template-columns: repeat(auto-fill, minmax(min(330px, 100%), 1fr)) }
.figures b { display: block; font-size: 28px; color: #1d232a }
.key { display: flex; flex-wrap: wrap; gap: 2px 14px; align-items: center; font-size: 14px }
figure { margin: 0 }
figcaption { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 12px }
figcaption small { font-size: 12px }
#curves figcaption > * { width: 100%; min-height: 1.45em; padding-left: 12px }
figure svg { width: 100%; display: block; font-size: 11px }
.stack { position: relative }
.stack img { width: 100%; display: block }
.stack svg { position: absolute; inset: 0; overflow: visible }
i { display: inline-block; width: 12px; height: 12px; margin-right: 5px; border-radius: 2px }
small { color: #56606b }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def tag(name: str, /, *children: Element | str | None, **attributes: object) -> Element:
    """An attribute `class_` becomes `class`, and `text_anchor` becomes `text-anchor`."""
    named = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(name, named)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def swatch(name: str, colour: np.ndarray | tuple[float, ...]) -> Element:
    return tag("span", tag("i", style=f"background:{css(colour)}"), tag("bdi", name))


def page(title: str, *body: Element | None) -> bytes:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", title),
        tag("style", _STYLE),
    )
    text = tostring(tag("html", head, tag("body", *body), lang="en"), "unicode", method="html")
    return f"<!doctype html>\n{text}\n".encode(errors="replace")  # a file's name may be no UTF-8
