"""Where torch meets Numba, which has no bfloat16: there it is uint16, for `load` and `store`."""

import os
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from torch import Tensor

_I32, _PROCESS = ir.IntType(32), os.getpid()


def arrays(*tensors: Tensor) -> list[np.ndarray]:
    plain = (each.view(torch.uint16) if each.dtype == torch.bfloat16 else each for each in tensors)
    return [each.detach().numpy() for each in plain]


def words(*tensors: Tensor) -> list[np.ndarray]:
    """As `arrays`, but with two bfloat16 to an int32."""
    return [each if each.itemsize == 4 else each.view(np.int32) for each in arrays(*tensors)]


def thread_count() -> int:
    """Give Numba torch's thread count, which Numba resets when it first starts its threads."""
    if _is_fork():
        torch.set_num_threads(1)
        return 1
    wanted = torch.get_num_threads()
    threads = min(wanted, numba.config.NUMBA_NUM_THREADS)
    numba.set_num_threads(threads)
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    return threads


def threaded(function: Callable[..., None]) -> Callable[..., None]:
    """Compiles a loop over `prange`. In a fork it runs on one thread."""
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ += "_alone"  # Numba's cache goes by the name
    alone = numba.njit(nogil=True, cache=True)(twin)
    shared = numba.njit(parallel=True, nogil=True, cache=True)(function)
    return lambda *arguments: (alone if _is_fork() else shared)(*arguments)


def _is_fork() -> bool:
    """As a notebook's ranks are. OpenMP's threads do not come along, and it would hang or abort."""
    return os.getpid() != _PROCESS


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """array[index] as float32, of a flat array."""

    def generate(context: Any, b: ir.IRBuilder, _: Any, args: Any) -> ir.Value:
        value = b.load(b.gep(context.make_array(array)(context, b, args[0]).data, [args[1]]))
        if array.dtype == types.float32:
            return value
        return b.bitcast(b.shl(b.zext(value, _I32), _I32(16)), ir.FloatType())

    return types.float32(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """array[index] = value, rounded to the nearest, and to even on a tie."""

    def generate(context: Any, b: ir.IRBuilder, _: Any, args: Any) -> None:
        value = args[2]
        if array.dtype != types.float32:
            bits = b.bitcast(value, _I32)
            half = b.add(b.and_(b.lshr(bits, _I32(16)), _I32(1)), _I32(0x7FFF))
            bits = b.select(b.fcmp_unordered("uno", value, value), _I32(-1), b.add(bits, half))
            value = b.trunc(b.lshr(bits, _I32(16)), ir.IntType(16))
        b.store(value, b.gep(context.make_array(array)(context, b, args[0]).data, [args[1]]))

    return types.void(array, types.int64, types.float32), generate
