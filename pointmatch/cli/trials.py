"""A fit that `wandb agent` starts: its id, and the agent's way of writing values."""

import ast
import json
import os
import re
from typing import Any

# Here 1.0 is not 1: it is a share in place of a count, or a file's name.
_EXACT = re.compile(
    r"--(trainer\.(limit_|overfit_|val_check_|default_root_dir)|model\.init_from|wandb|config"
    r"|data\.(train|clicks|val|test|root|cache_dir)$)"
)


def trial_id() -> str | None:
    return os.environ.get("WANDB_RUN_ID") if os.environ.get("WANDB_SWEEP_ID") else None


def parsable(flag: str) -> str:
    """The agent writes `--name=None` for null, and `--name=4.0` for 4, also within lists."""
    name, _, text = flag.partition("=")
    if not name.startswith("--") or not re.search(r"None|\d\.0\b", text):
        return flag
    try:
        value = ast.literal_eval(text)
        if value is not None and _EXACT.match(name):
            return flag
        return f"{name}={json.dumps(_whole(value))}"
    except (ValueError, SyntaxError, TypeError):  # it is no Python
        return flag


def _whole(value: Any) -> Any:
    match value:
        case float() if value.is_integer():
            return int(value)
        case list():
            return [_whole(each) for each in value]
        case dict():
            return {key: _whole(each) for key, each in value.items()}
    return value
