"""Write the zip file that ScanNet's or SemanticKITTI's benchmark server takes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="trained on either data set")
    parser.add_argument(
        "--data.root", dest="root", metavar="DIR", help="by default its folder under data/"
    )
    parser.add_argument("--output", metavar="FILE.zip", required=True)
    parser.add_argument(
        "--split", choices=("test", "val"), default="test", help="val suits their own scorers"
    )


def run(args: Namespace) -> None:
    from pointmatch.inference.submission import write_submission
    from pointmatch.methods.devices import best_device
    from pointmatch.methods.loading import load_model

    model, output = load_model(args.model).to(best_device()), Path(args.output).expanduser()
    held = write_submission(model.segment, model.known_spec.classes, args.root, args.split, output)
    print(f"Wrote {held} to {output}.")
