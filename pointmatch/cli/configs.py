"""Finding a config by its name, with the configs that it builds on."""

from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from pointmatch.errors import InputError


class Config(NamedTuple):
    settings: Any
    argument: str  # for `--config`: its path, or its text without the `base`
    shipped: bool


def shipped_configs() -> Path:
    return Path(str(resources.files("pointmatch.configs")))


def config_chain(name: str, folder: Path = Path(), above: tuple[Path, ...] = ()) -> list[Config]:
    """The chain of the file's `base`, if it names one, and then the file.

    A file in `folder` wins over the shipped one of its name, unless it is asking for that base.
    """
    shipped = shipped_configs()
    places = (folder / Path(name).expanduser(), shipped / name)
    path = next((each for each in places if each.is_file() and each.resolve() not in above), None)
    if path is None:
        if any(each.is_file() for each in places):
            raise InputError(f"{name} is its own base.")
        names = ", ".join(sorted(each.name for each in shipped.glob("*.yaml")))
        raise InputError(f"{name}: no such config. The shipped ones are {names}.")
    try:
        settings = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is no YAML: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict) or "base" not in settings:
        return [Config(settings, str(path), path.parent == shipped)]
    bases = config_chain(str(settings.pop("base")), path.parent, (*above, path.resolve()))
    return [
        *bases,
        Config(settings, yaml.safe_dump(settings, sort_keys=False), path.parent == shipped),
    ]


def class_of(part: str, configs: list[Config]) -> str | None:
    for config in reversed(configs):
        match isinstance(config.settings, dict) and config.settings.get(part):
            case {"class_path": str(name)}:
                return name
    return None
