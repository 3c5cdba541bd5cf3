"""Predicting files: each on its own, so that one fault or one kill loses no other's result."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pointmatch.datasets.cache import cache_folder, key_of
from pointmatch.datasets.parts import BLOCK
from pointmatch.errors import InputError, message_of
from pointmatch.inference.classifying import Prediction
from pointmatch.io.atomic import remove_partials
from pointmatch.io.classes import Classes
from pointmatch.io.files import copy_name, open_scan, refuse_overwriting, write_copy
from pointmatch.io.folders import loosely
from pointmatch.io.scan import Scan, stamp_of
from pointmatch.threads import in_parallel


class Outcome(NamedTuple):
    scan: Path
    copy: Path
    error: str | None = None
    done_before: bool = False
    passed: int = 0  # points that the model was not asked about


@dataclass(frozen=True)
class Predictor:
    predict: Callable[[Scan], Prediction]
    classes: Classes
    identity: object  # of the model and the settings: all else that a copy depends on
    output: Path

    def run(self, scans: Sequence[Path], own: Sequence[Path]) -> Iterator[Outcome]:
        """Write a classified copy of each of `own`, which are these scans or a share of them."""
        refuse_overwriting(map(self._copy, scans), scans)
        sharing = defaultdict(list)
        for path in scans:
            sharing[loosely(copy_name(path))].append(path)
        todo = []
        for path in own:
            if others := [each for each in sharing[loosely(copy_name(path))] if each != path]:
                clash = f"{path} and {others[0]} have the same name, and would share one output."
                yield Outcome(path, self._copy(path), f"{clash} Rename one.")
            elif self._is_done(path):
                yield Outcome(path, self._copy(path), done_before=True)
            elif (
                copy := self._copy(path)
            ).exists() and self.output.resolve() == path.parent.resolve():
                lost = f"{path} would come back as {copy}, which is never overwritten beside it."
                yield Outcome(path, copy, f"{lost} Write elsewhere.")
            else:
                todo.append(path)
        remove_partials(map(self._copy, todo))
        # A large scan keeps all cores busy by itself.
        large = {path: None for path in todo if _is_large(path)}
        small = [path for path in todo if path not in large]
        yield from chain(in_parallel(self._attempt, small), map(self._attempt, large))

    def _attempt(self, path: Path) -> Outcome:
        copy = self._copy(path)
        try:
            scan = open_scan(path)
            scan.check_codes([codes[0] for codes in self.classes.codes])
            prediction = self.predict(scan)
            write_copy(copy, scan, prediction.chunks())
        except (InputError, OSError, MemoryError) as error:
            message = message_of(error)
            return Outcome(path, copy, message if str(path) in message else f"{path}: {message}")
        with suppress(OSError):  # then it is only done again
            receipt = self._receipt(path)
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
        return Outcome(path, copy, passed=int((prediction.labels < 0).sum()))

    def _is_done(self, path: Path) -> bool:
        with suppress(OSError):
            return self._receipt(path).exists()
        return False

    def _receipt(self, path: Path) -> Path:
        """An empty file, whose name holds only while the input and the copy stay as they are."""
        files = [(f.resolve(), stamp_of(f), f.stat().st_ctime_ns) for f in (path, self._copy(path))]
        return cache_folder(None) / "predicted" / key_of(self.identity, files)

    def _copy(self, path: Path) -> Path:
        return self.output / copy_name(path)


def _is_large(path: Path) -> bool:
    with suppress(InputError, OSError):  # they come again
        return path.stat().st_size > BLOCK and len(open_scan(path)) > BLOCK
    return False
