"""Numba building blocks that compile to vector instructions."""

import hashlib
from collections.abc import Callable, Iterable
from functools import partialmethod
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

f32 = np.float32
_INT32 = ir.IntType(32)
# Numba's cache notices changes to a kernel's own file only. These files are compiled into kernels too.
_INLINED = [Path(__file__).parent / name for name in ("simd.py", "training/step.py", "graph/steps.py")]
_INLINED_VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in _INLINED)).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile for plain Python threads: no GIL, and no reference counts on row views for them to contend for."""
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz", "arcp"},
        "_nrt": False,
    }
    function.__qualname__ += f"_{_INLINED_VERSION}"  # Numba names its cache files after this.
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # There is nowhere to write the cache.
        return njit(**options)(function)


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line of a contiguous array's flat index. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, types.int64), generate


prefetch: Any = intrinsic(_prefetch)


class Lanes:
    """A few consecutive floats of a row, while code is being generated. Arithmetic on it emits instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def _emit(self, operation: str, other: "Lanes") -> "Lanes":
        return Lanes(self.builder, getattr(self.builder, operation)(self.value, other.value, flags=["contract"]))

    __add__, __sub__, __mul__ = (
        partialmethod(_emit, "fadd"),
        partialmethod(_emit, "fsub"),
        partialmethod(_emit, "fmul"),
    )

    def _with_bits(self, keep: int, put: int) -> "Lanes":
        kind = ir.VectorType(_INT32, self.value.type.count)
        bits = self.builder.and_(self.builder.bitcast(self.value, kind), kind([keep] * kind.count))
        return Lanes(
            self.builder, self.builder.bitcast(self.builder.or_(bits, kind([put] * kind.count)), self.value.type)
        )

    def __abs__(self) -> "Lanes":
        return self._with_bits(0x7FFFFFFF, 0)

    def sign(self) -> "Lanes":
        """1 or -1."""
        return self._with_bits(0x80000000, 0x3F800000)

    def pick(self, lanes: Iterable[int]) -> "Lanes":
        mask = list(lanes)
        return Lanes(
            self.builder, self.builder.shuffle_vector(*[self.value] * 2, ir.VectorType(_INT32, len(mask))(mask))
        )

    def fold(self, width: int) -> "Lanes":
        """Fewer lanes with the same sum."""
        half = self.value.type.count // 2
        return self if half < width else (self.pick(range(half)) + self.pick(range(half, 2 * half))).fold(width)


class _Row:
    def __init__(self, builder: Any, address: Any, width: int) -> None:
        self.builder, self.kind = builder, ir.VectorType(ir.FloatType(), width)
        self.address = builder.bitcast(address, self.kind.as_pointer())

    def __getitem__(self, _: slice) -> Lanes:
        return Lanes(self.builder, self.builder.load(self.address, align=4, typ=self.kind))

    def __setitem__(self, _: slice, lanes: Lanes) -> None:
        self.builder.store(lanes.value, self.address, align=4)


def rowwise(sums: int = 0) -> Callable[[Callable[..., Any]], Any]:
    """Make a loop, callable from kernels, out of a function of equally long float32 rows and of scalars.

    The function reads and writes `row[:]`. It returns `sums` terms, and the loop returns their totals. LLVM's own
    vectoriser wraps such loops in so many checks that, on rows this short, they take twice as long.
    """

    def decorate(body: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kinds = signature.args
            rows = {
                i: context.make_array(kind)(context, builder, arguments[i])
                for i, kind in enumerate(kinds)
                if isinstance(kind, types.Array)
            }
            length, one = rows[0].nitems, ir.VectorType(ir.FloatType(), 1)

            def operand(i: int, at: Any, width: int) -> Any:
                if i in rows:
                    return _Row(builder, builder.gep(rows[i].data, [at]), width)
                scalar = context.cast(builder, arguments[i], kinds[i], types.float32)
                return Lanes(builder, builder.bitcast(scalar, one)).pick([0] * width)

            start, totals = length.type(0), [Lanes(builder, ir.VectorType(ir.FloatType(), 16)(None))] * sums
            for width in (16, 4, 1):
                stop = builder.and_(length, length.type(-width))
                slots = [cgutils.alloca_once_value(builder, total.fold(width).value) for total in totals]
                with cgutils.for_range_slice(builder, start, stop, length.type(width)) as (at, _):
                    terms = body(*(operand(i, at, width) for i in range(len(kinds))))
                    for slot, term in zip(slots, [terms] if sums == 1 else terms or [], strict=True):
                        builder.store((Lanes(builder, builder.load(slot)) + term).value, slot)
                start, totals = stop, [Lanes(builder, builder.load(slot)) for slot in slots]
            results = [builder.extract_element(total.value, _INT32(0)) for total in totals]
            return results[0] if sums == 1 else context.make_tuple(builder, signature.return_type, results)

        def typer(typing_context: Any, *kinds: Any) -> Any:
            rows = [kind for kind in kinds if isinstance(kind, types.Array)]
            if not all(row.dtype == types.float32 and row.layout == "C" for row in rows):
                return None
            return (types.float32 if sums == 1 else types.Tuple([types.float32] * sums))(*kinds), generate

        names = ["typing_context", *signature(body).parameters]  # Numba reads a loop's arity from here.
        typer.__signature__ = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names])  # type: ignore[attr-defined]
        return intrinsic(typer)

    return decorate


@rowwise(sums=1)
def l1(point: Any, row: Any) -> Lanes:
    return abs(point[:] - row[:])


@rowwise(sums=4)
def l1_four(point: Any, a: Any, b: Any, c: Any, d: Any) -> list[Lanes]:
    """Four distances in one pass, which loads the point once."""
    return [abs(point[:] - row[:]) for row in (a, b, c, d)]


@kernel
def exp(x: np.float32) -> np.float32:
    """exp of x clipped to [-30, 30], within 0.02% for |x| < 5. Unlike the C library's, it vectorises."""
    x = min(max(x, f32(-30)), f32(30)) * f32(1 / 64)
    x = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * f32(1 / 6)))
    for _ in range(6):
        x *= x
    return x
