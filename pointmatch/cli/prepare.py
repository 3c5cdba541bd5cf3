"""Check and cache the data of a config, as its first fit would."""

from argparse import ArgumentParser, Namespace

from pointmatch.cli import fit

FLAGS = {flag: fit.FLAGS[flag] for flag in ("--config", "--data.root", "--data.labels")} | {
    "--data.prepare_workers": (
        "COUNT",
        "by default, what cores and memory allow",
    ),
    "--data.cache_dir": ("DIR", "by default your cache folder"),
}


def add_arguments(parser: ArgumentParser) -> None:
    fit.add_arguments(parser, FLAGS)


def run(args: Namespace) -> None:
    from pointmatch.cli.lightning import Command
    from pointmatch.viz.summary import describe_data
    from pointmatch.viz.tables import print_clicks

    data = Command(args.flags).datamodule
    data.prepare()
    print_clicks(data.training_set)
    print(describe_data(data), f"The cache in {data.cache_dir} is ready.", sep="\n")
