"""Train a model from clicks."""

from argparse import ArgumentParser, Namespace

FLAGS = {
    "--config": (
        "FILE",
        "scans.yaml (the default), scans_sspc.yaml, demo.yaml, a paper's, or yours",
    ),
    "--data.train": ("SCANS", "a LAS, LAZ, PLY, PCD, E57, text or NPY file, or a folder of them"),
    "--data.clicks": ("CLICKS", "a folder with NAME.txt for each clicked scan: name,x,y,z lines"),
    "--data.val": ("SCANS", "scans with dense labels, to be scored"),
    "--data.classes": ("MAP", "'{ground: [2], vegetation: [5, 3, 4]}', or a YAML file of that"),
    "--data.root": ("DIR", "the download, for a paper's config such as scannet_1thing1click.yaml"),
    "--data.labels": ("PROTOCOL", "its clicks: 0.01%%, 20-points, 1-per-thing, all and others"),
    "--data.label_field": (
        "NAME",
        "where scans keep labels; by default classification, then label",
    ),
    "--data.voxel_size": ("SIZE", "in the unit of the scans; by default chosen from them"),
    "--data.unit": ("UNIT", "of the scans that state none: m, cm, mm, ft or us-ft"),
    "--model.init_from": ("MODEL", "start from a trained model, in a quarter of the steps"),
    "--model.teacher_weight": ("WEIGHT", "of the loss on the forest's answers; 0 skips the forest"),
    "--model.consistency_weight": ("WEIGHT", "of the pseudo-label losses; 0 skips view B"),
    "--trainer.default_root_dir": ("RUN", "the run's folder; by default a new one under runs/"),
    "--trainer.max_steps": ("STEPS", "the length of the run"),
    "--trainer.max_time": ("DD:HH:MM:SS", "fit the schedule into this time, if that is shorter"),
    "--wandb": ("[PROJECT]", "log to Weights & Biases too; without it, nothing leaves the machine"),
    "--print_sweep": ("NAME", "print a W&B sweep of this fit: thresholds, weight or schedule"),
    "--seed_everything": ("SEED", "0 by default"),
}


def add_arguments(parser: ArgumentParser, flags: dict[str, tuple[str, str]] = FLAGS) -> None:
    for flag, (value, text) in flags.items():
        parser.add_argument(flag, metavar=value, help=text)
    parser.epilog = (
        "Every --trainer.*, --model.* and --data.* flag of LightningCLI works, in any order.\n"
        "--print_config lists them with their values. --model.help and --data.help explain ours."
    )


def run(args: Namespace) -> None:
    from pointmatch.cli.folds import fit_folds
    from pointmatch.cli.lightning import Command
    from pointmatch.cli.runs import fit, folder_of
    from pointmatch.cli.sweeps import sweep_for
    from pointmatch.datasets.folds import FoldedDataModule

    own = ArgumentParser("pl fit", add_help=False, allow_abbrev=False)
    own.add_argument("--print_sweep", nargs="?", const="")
    known, flags = own.parse_known_args(args.flags)
    command = Command(flags)
    data = command.datamodule
    if known.print_sweep is not None:
        print(sweep_for(known.print_sweep, command), end="")
    elif isinstance(data, FoldedDataModule) and data.fold == "all" and not command.config.ckpt_path:
        fit_folds(command, len(data.sizes))
    else:
        fit(command, folder_of(command))
