"""The progress bar of loops over files."""

import os
from collections.abc import Iterable


def with_progress[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    """Shown on a terminal or in a notebook, and gone when it is done."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    first = os.environ.get("LOCAL_RANK", "0") == "0"  # the bars of two ranks would mingle
    shown = first and (console.is_terminal or console.is_jupyter)
    return track(items, description, total, console=console, transient=True) if shown else items
