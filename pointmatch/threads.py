"""Sharing the cores among jobs that each keep about one busy."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numba
import torch

from backbones.engines.cpu.bridge import thread_count

MAX_WORKERS = 16  # further cores go to each job's own threads, and take no more memory
_MEMORY = 1_500_000_000  # bytes that a job may need


def in_parallel[Item, Result](
    job: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """The results in order. Each job has its share of torch's threads, and may share it on."""
    threads = thread_count()
    if (workers := _workers(min(threads, len(items)))) < 2:
        yield from map(job, items)
        return

    def take_share() -> None:
        torch.get_num_threads()  # or else its first use would overwrite the share
        torch.set_num_threads(threads // workers)

    own, pool = torch.get_num_threads(), ThreadPoolExecutor(workers, initializer=take_share)
    try:
        yield from pool.map(job, items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(own)  # new threads start with the count that was set last


def _workers(wanted: int) -> int:
    if wanted < 2 or numba.threading_layer() == "workqueue":  # it aborts on a second caller
        return 1
    import psutil

    return min(wanted, MAX_WORKERS, psutil.virtual_memory().available // _MEMORY)
