"""The commands `pl` and `pointmatch`. Nothing slow is imported until a subcommand runs."""

import argparse
import io
import sys
from collections.abc import Sequence

from pointmatch.cli import (
    fit,
    label,
    predict,
    prepare,
    score,
    submission,
    suggest,
    test,
    validate,
    view,
)
from pointmatch.errors import InputError, message_of


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description="Segment 3D point clouds from a few clicked labels.",
        epilog="Try `%(prog)s fit --config demo.yaml`, which needs no data.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")
    by_lightning = {"fit": fit, "validate": validate, "test": test, "prepare": prepare}
    modules = by_lightning | {"predict": predict, "score": score, "suggest": suggest}
    modules |= {"label": label, "view": view, "submission": submission}
    for name, module in modules.items():
        module.add_arguments(
            commands.add_parser(
                name,
                help=module.__doc__,
                description=module.__doc__,
                formatter_class=argparse.RawDescriptionHelpFormatter,
                allow_abbrev=False,
            )
        )
    argv = list(sys.argv[1:] if argv is None else argv)
    # Lightning parses the flags of its own, but takes seconds to import: only help is ours.
    lightning = bool(argv) and argv[0] in by_lightning and not {"-h", "--help"} & set(argv)
    args = parser.parse_args(argv[:1] if lightning else argv)
    args.flags = argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        modules[args.command].run(args)
    except (InputError, OSError, MemoryError) as error:
        print(message_of(error), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
