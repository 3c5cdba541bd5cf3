"""The shipped sweeps, turned to the user's own fit."""

import yaml

from pointmatch.cli.configs import shipped_configs
from pointmatch.cli.lightning import Command
from pointmatch.cli.settings import by_flag
from pointmatch.errors import InputError


def sweep_for(name: str, command: Command) -> str:
    """The text of a file for `wandb sweep`, whose trials have this command's flags."""
    shipped = {path.stem: path for path in sorted((shipped_configs() / "sweeps").glob("*.yaml"))}
    if (path := shipped.get(name.removesuffix(".yaml"))) is None:
        raise InputError(f"--print_sweep takes one of {', '.join(shipped)}, not {name!r}.")
    sweep, settings = yaml.safe_load(path.read_bytes()), by_flag(command.settings)
    for flag in sweep["parameters"]:
        if flag not in settings:
            raise InputError(f"The sweep {name} sets --{flag}, which {settings['model']} lacks.")
    if settings.get("data.val", "its own") is None:
        raise InputError(
            f"The sweep {name} seeks the best {sweep['metric']['name']}, which takes scans with"
            " dense labels. Name them with --data.val."
        )
    sweep["command"] = ["${env}", "pl", "fit", "--wandb", *command.flags, "${args}"]
    return yaml.safe_dump(sweep, sort_keys=False, default_flow_style=None)
