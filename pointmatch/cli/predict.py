"""Classify every point of some scans."""

import re
import uuid
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path

from pointmatch.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="such as RUN/model.ckpt")
    add(
        "scans", metavar="SCANS", nargs="+", help="LAS, LAZ, PLY, PCD, E57, text or NPY, or folders"
    )
    add("--output", metavar="DIR", required=True, help="gets one file per scan, in the same format")
    add("--fast", action="store_true", help="one view, and no superpoint vote")
    add("--confidence", action="store_true", help="add the field class_confidence, from 0 to 1")
    add(
        "--unit",
        help="of the scans that state none: m, cm, mm, ft or us-ft; by default the model's",
    )
    add("--config", metavar="FILE", help="names the model's own code, if any: RUN/config.yaml")
    add(
        "--shard",
        metavar="I/N",
        type=_shard,
        default=slice(None),
        help="take every Nth scan, for task I of N; tasks may count from 0 or from 1",
    )


def run(args: Namespace) -> None:
    from importlib.metadata import version

    from pointmatch.cli.models import named_model
    from pointmatch.datasets.cache import digest_of
    from pointmatch.inference.classifying import Prediction
    from pointmatch.inference.files import Predictor
    from pointmatch.io.folders import list_scans
    from pointmatch.methods.devices import on_every_device, taking_turns
    from pointmatch.progress import with_progress
    from pointmatch.viz.summary import describe_outcomes

    model, output = named_model(args.model, args.config), Path(args.output).expanduser()
    scans, others = list_scans(args.scans)
    preparation, classes = model.preparation(args.fast, args.unit), model.known_spec.classes
    answer = taking_turns(on_every_device(model), args.fast)
    predict = partial(
        Prediction.of, preparation=preparation, answer=answer, confidence=args.confidence
    )
    weights = digest_of(Path(args.model).expanduser())
    # The user's code may have changed, unseen.
    code = uuid.uuid4() if args.config else version("pointmatch")
    identity = code, weights, args.fast, args.confidence, args.unit

    own = scans[args.shard]
    running = Predictor(predict, classes, identity, output).run(scans, own)
    outcomes = list(with_progress(running, "Predicting", len(own)))
    print(describe_outcomes(outcomes, others, classes, output))
    if errors := sorted(each.error for each in outcomes if each.error):
        count = [f"{len(errors)} of {len(own)} scans failed:"] if len(own) > 1 else []
        raise InputError("\n".join(count + errors))


def _shard(text: str) -> slice:
    found = re.fullmatch(r"(\d+)/(0*[1-9]\d*)", text)
    if not found or int(found[1]) > int(found[2]):
        raise ArgumentTypeError(f"expected I/N with I up to N, such as 3/8, not {text!r}")
    return slice(int(found[1]) % int(found[2]), None, int(found[2]))
