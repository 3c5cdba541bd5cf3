"""Click, train and see the result in one browser page."""

import io
import os
import sys
import time
import webbrowser
from argparse import ArgumentParser, Namespace
from contextlib import closing, redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pointmatch.cli import predict
from pointmatch.errors import InputError, require_within

if TYPE_CHECKING:
    from pointmatch.labelling.page.session import Session

STEPS = 600  # of one press of Train, as the next goes on from there


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("scans", metavar="SCANS", nargs="+", help="scans, or folders of them")
    add("--clicks", required=True, help="the folder of click files; it need not exist yet")
    add("--output", metavar="DIR", default="classified", help="for Export; by default classified")
    add("--classes", metavar="MAP", help="as --data.classes: names to start with, and their codes")
    add("--config", metavar="FILE", help=f"what Train runs; by default {STEPS} steps of scans.yaml")
    add("--unit", help="of the scans that state none: m, cm, mm, ft or us-ft")
    add("--points", metavar="N", type=int, default=400_000, help="in an overview; 400,000")
    add("--port", type=int, default=8080, help="8080, or the next that is free")
    add("--no_browser", "--no-browser", action="store_true", help="only print the address")


def run(args: Namespace) -> None:
    require_within(0, 65535, port=args.port)
    if find_spec("viser") is None:
        raise InputError("The page needs viser: pip install 'pointmatch[label]'.")
    from pointmatch.labelling.page.app import App

    session = session_of(args)
    for note in session.notes:
        print(note, file=sys.stderr)
    with closing(App(session, args.port)) as app:
        print(f"The page is at {app.server.url}\nCtrl+C ends it. Clicks are saved.", flush=True)
        # Without a display, a text browser would take over the terminal.
        shown = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {*os.environ}
        if shown and not args.no_browser:
            webbrowser.open(app.server.url)
        while True:
            time.sleep(60)


def session_of(args: Namespace) -> "Session":
    from pointmatch.cli.configs import config_chain
    from pointmatch.io.classes import Classes
    from pointmatch.io.folders import by_stem, list_scans
    from pointmatch.io.units import metres_in
    from pointmatch.labelling.page.session import Options, Session

    require_within(1_000, 10_000_000, points=args.points)
    metres_in(args.unit)
    if args.config:
        config_chain(args.config)
    classes = Classes.parse(args.classes) if args.classes else None
    output = Path(args.output).expanduser()
    jobs = partial(_configure, args.config), partial(_predict, output, args.unit)
    options = Options(output, args.unit, args.points, *jobs)
    session = Session(by_stem(list_scans(args.scans)[0]), Path(args.clicks).expanduser(), options)
    if classes:
        session.notes += session.book.add_map(classes)
    return session


def _configure(config: str | None, model: dict[str, Any], data: dict[str, Any]) -> Any:
    from pointmatch.cli.library import load_config

    setup = load_config(config or "scans.yaml", model, data)
    return setup if config else setup._replace(trainer=setup.trainer | {"max_steps": STEPS})


def _predict(output: Path, unit: str | None, model: Path, scans: list[Path]) -> str:
    predict.add_arguments(parser := ArgumentParser())
    args = parser.parse_args([f"--output={output}", "--", *map(str, [model, *scans])])
    args.unit = unit
    with redirect_stdout(io.StringIO()) as said:
        predict.run(args)
    return said.getvalue()
