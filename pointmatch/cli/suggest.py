"""Say where to click next, and which clicks look wrong."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("scans", metavar="SCANS", nargs="+", help="scans, or folders of them")
    add("--count", metavar="N", type=int, required=True, help="of places, over all the scans")
    add("--output", metavar="DIR", required=True, help="gets NAME.txt for the scan NAME.*")
    add("--model", help="one trained on the clicks so far, such as RUN/model.ckpt")
    add("--clicks", help="the clicks so far: they are avoided, and checked")
    add("--unit", help="of the scans that state none: m, cm, mm, ft or us-ft")


def run(args: Namespace) -> None:
    from pointmatch.labelling.output import describe, stale_files, write_places
    from pointmatch.labelling.suggesting import suggest

    output = Path(args.output).expanduser()
    stale_files(output)  # refuses before the work
    found = suggest(args.scans, args.count, args.model, args.clicks, args.unit)
    write_places(output, found.places)
    print(describe(found, output))
