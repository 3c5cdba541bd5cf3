"""Look at a scan in a window, or save a picture of it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pointmatch.errors import InputError
from pointmatch.viz import COLOURINGS


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("scan", metavar="SCAN", help="one file; a predicted one needs no model")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", metavar="MODEL", help="show the prediction of this model")
    source.add_argument("--classes", metavar="MAP", help="as --data.classes: names for the codes")
    add(
        "--color",
        "--colour",
        metavar="BY",
        nargs="+",
        action="extend",
        default=[],
        type=lambda word: "colour" if word == "color" else word,
        choices=COLOURINGS,
        help=f"{', '.join(COLOURINGS)}; a picture gets a panel for each",
    )
    add("--clicks", metavar="CLICKS", help="the scan's click file, or its folder")
    add("--truth", metavar="TRUTH", help="the same scan with its true labels, or its folder")
    add("--label_field", metavar="NAME", help="where the true labels are kept")
    add("--unit", help="of a scan that states none: m, cm, mm, ft or us-ft; by default the model's")
    add("--config", metavar="FILE", help="names the model's own code, if any: RUN/config.yaml")
    add("--png", metavar="FILE", help="save a picture, which needs no display")


def run(args: Namespace) -> None:
    from pointmatch.io.classes import Classes
    from pointmatch.io.files import open_scan
    from pointmatch.viz.viewing import scan_layers
    from pointmatch.viz.window import require_window, show

    png = None if args.png is None else Path(args.png).expanduser()
    if png and png.suffix.lower() != ".png":  # and so no input is overwritten
        raise InputError(f"--png {args.png}: the name must end in .png.")
    if Path(args.scan).expanduser().is_dir():
        raise InputError(f"{args.scan} is a folder. Name one scan in it.")
    scan, model = open_scan(args.scan), None
    classes = None if args.classes is None else Classes.parse(args.classes)
    if png is None:
        require_window()
    if args.model is not None:
        from pointmatch.cli.models import named_model
        from pointmatch.methods.devices import best_device

        model = named_model(args.model, args.config).to(best_device())
    rest = args.clicks, args.truth, classes, args.label_field, args.unit
    layers = scan_layers(scan, args.color, model, None, *rest)
    if png:
        from pointmatch.viz.plots import plot_layers

        plot_layers(layers, args.color).save(png)
        print("Saved", png)
    else:
        show(layers, args.color)
