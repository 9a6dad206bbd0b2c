"""Numba building blocks that compile to vector instructions."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

f32 = np.float32


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile for plain Python threads: no GIL, and no reference counts on row views for them to contend for."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}, "_nrt": False}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # There is nowhere to write the cache.
        return njit(**options)(function)


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line of a contiguous array's flat index. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(array, types.int64), generate


@kernel
def l1(point: np.ndarray, row: np.ndarray) -> np.float32:
    total = f32(0)
    for d in range(len(point)):
        total += abs(point[d] - row[d])
    return total


@kernel
def l1_four(point: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray, e: np.ndarray) -> tuple[np.float32, ...]:
    """Four distances in one pass, which loads the point once."""
    to_a = to_b = to_c = to_e = f32(0)
    for d in range(len(point)):
        to_a += abs(point[d] - a[d])
        to_b += abs(point[d] - b[d])
        to_c += abs(point[d] - c[d])
        to_e += abs(point[d] - e[d])
    return to_a, to_b, to_c, to_e


@kernel
def exp(x: np.float32) -> np.float32:
    """exp of x clipped to [-30, 30], within 0.02% for |x| < 5. Unlike the C library's, it vectorises."""
    x = min(max(x, f32(-30)), f32(30)) * f32(1 / 64)
    x = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * f32(1 / 6)))
    for _ in range(6):
        x *= x
    return x
