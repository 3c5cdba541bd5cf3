"""A scan's points by place, in a temporary file, so that any part is read without the rest."""

import tempfile
from collections.abc import Iterator
from functools import cached_property
from threading import Lock

import numpy as np

from pointmatch.geometry.groups import Groups, square_keys, square_of

BUCKET = 128  # voxels across
BATCH = 2_500_000  # points that are read at once
_IN_MEMORY = 100_000_000  # bytes


class PointStore:
    """Takes records with a field `xyz`. The file has no name, so that no kill leaves it behind."""

    def __init__(self, voxel_size: float) -> None:
        self.voxel_size, self.count = voxel_size, 0
        self._file, self._lock = tempfile.SpooledTemporaryFile(_IN_MEMORY), Lock()  # noqa: SIM115
        self._added: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, records: np.ndarray) -> None:
        if not self.count:
            self._dtype, self._corner = records.dtype, records["xyz"][0].copy()
        buckets = Groups.of_few(square_keys(records["xyz"], self._corner, BUCKET * self.voxel_size))
        try:
            self._file.write(records.take(buckets.order()).data)
            self._file.flush()
        except OSError as error:
            cause = f"{error.strerror}. Large scans are sorted here; TMPDIR names another folder"
            raise OSError(error.errno, cause, tempfile.gettempdir()) from error
        self._added.append((buckets.keys, buckets.sizes))
        self.count += len(records)

    def buckets(self, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (B, 2) low corners of those with points, in voxels from there, and their counts."""
        x, y, ends = self._runs
        keys, of = np.unique((x.astype(np.int64) << 32) + y, return_inverse=True)
        corners = np.column_stack(square_of(keys)) * float(BUCKET) - self._voxels_to(origin)
        return corners, np.bincount(of, np.diff(ends))

    def around(self, origin: np.ndarray, low: np.ndarray, high: np.ndarray) -> Iterator[np.ndarray]:
        """All records from `low` to `high`, in voxels from the origin, and some further off."""
        x, y, ends = self._runs
        low, high = (
            (edge + self._voxels_to(origin)) // BUCKET for edge in (low - 0.01, high + 0.01)
        )
        wanted = (x >= low[0]) & (x <= high[0]) & (y >= low[1]) & (y <= high[1])
        spans = ends[np.flatnonzero(np.diff(wanted, prepend=False, append=False))].reshape(-1, 2)
        left, filled = int(np.diff(spans).sum()), 0
        for start, stop in spans.tolist():
            while start < stop:
                if not filled:
                    batch = np.empty(min(left, BATCH), self._dtype)
                part = batch[filled : filled + stop - start]
                with self._lock:
                    self._file.seek(start * batch.itemsize)
                    self._file.readinto(part.view(np.uint8).data)
                start, left = start + len(part), left - len(part)
                if not (filled := (filled + len(part)) % len(batch)):
                    yield batch

    def close(self) -> None:
        self._file.close()

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Records `ends[i]` to `ends[i + 1]` lie in the bucket `x[i]`, `y[i]`."""
        keys, sizes = map(np.concatenate, zip(*self._added, strict=True))
        return *square_of(keys), np.append(0, sizes.cumsum())

    def _voxels_to(self, origin: np.ndarray) -> np.ndarray:  # (2,)
        return (origin - self._corner)[:2] / self.voxel_size
