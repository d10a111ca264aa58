"""What the recognizer finds: one record for a quantize, and one for a dequantize."""

from __future__ import annotations

from dataclasses import dataclass

from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import integer_range as integer_range
from tosa_py.ir.types import is_float as is_float


@dataclass(frozen=True, eq=False)
class Chain:
    """The ops that lead from `input` to `result`, and the quantization that they spell."""

    input: Value
    result: Value
    #: float64 and int64 of one shape: 0-d for a whole tensor, 1-d along `axis`.
    scale: Array
    zero_point: Array
    #: An axis of `result`. That of `input` differs if there are `moves`.
    axis: int | None
    #: The integers' type: `i8`, `ui8`, `i16`, `i32`, ...
    storage: str
    low: int
    high: int
    #: The ops from `input` to `result`, last one last, without constants. Chains may share ops.
    ops: tuple[Op, ...]
    #: The transposes and reshapes on the way, in order. `moves.replay` repeats them.
    moves: tuple[Op, ...] = ()
    #: The constant ops behind the scale, the zero point, the range and the rounding.
    constants: tuple[Op, ...] = ()
    #: True if the integers are held in a float tensor.
    fake: bool = False

    @property
    def op(self) -> Op:
        """The op that defines `result`."""
        return self.ops[-1]


@dataclass(frozen=True, eq=False)
class Quantize(Chain):
    """result = clip(round(input / scale) + zero_point, low, high)"""

    #: False if nothing clips, so that a value out of range wraps around, as in TFLite's spelling.
    saturates: bool = True


@dataclass(frozen=True, eq=False)
class Dequantize(Chain):
    """result = (input - zero_point) * scale"""


@dataclass(frozen=True)
class Qdq:
    """The chains of a function, each under its result, in source order."""

    quantizes: dict[Value, Quantize]
    dequantizes: dict[Value, Dequantize]
    #: The last op of each chain that has the steps of a Q but not its constants, and what is wrong.
    near_misses: tuple[tuple[Op, str], ...] = ()
    #: Those whose zero point lies outside the range of their integers, with both.
    stray_zero_points: tuple[tuple[Op, int, tuple[int, int]], ...] = ()

    def chains(self) -> list[Chain]:
        return [*self.quantizes.values(), *self.dequantizes.values()]


def narrowest_storage(low: int, high: int) -> str | None:
    for name in ("i8", "ui8", "i16", "ui16", "i32"):
        least, greatest = integer_range(name) or (0, 0)
        if least <= low and high <= greatest:
            return name
    return None
