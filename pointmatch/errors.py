"""The errors that are the user's to mend."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A file or a setting cannot be used. The message names it, and says why."""


class DivergenceError(InputError):
    """The network's numbers are no longer finite."""


@contextmanager
def damage_named(path: Path, kind: str | None = None) -> Iterator[None]:
    """Parsers raise whatever the broken bytes lead them to. This makes one message of it."""
    try:
        yield
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:
        kind = kind or f"{path.suffix[1:].upper()} file"
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is truncated, damaged or no {kind}: {cause}") from error


def message_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return "There is not enough memory." if isinstance(error, MemoryError) else str(error)


def require_positive(**settings: float | None) -> None:
    """None stands for a default, and passes."""
    for name, value in settings.items():
        if value is not None and not 0 < value < float("inf"):
            raise InputError(f"{name} must be above 0, not {value}.")


def require_within(low: float, high: float, **settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and not low <= value <= high:
            raise InputError(f"{name} must lie from {low} to {high}, not {value}.")
