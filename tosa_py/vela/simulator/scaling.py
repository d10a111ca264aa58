"""Multiply by a fixed-point scale, in each of the NPUs' rounding modes."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.vela.simulator.faults import unknown
from tosa_py.vela.simulator.state import State

Rounding = Literal["double", "half up", "double up", "half away", "to zero", "down"]
_U55: tuple[Rounding, ...] = ("double", "to zero", "half up")
_U85: tuple[Rounding, ...] = ("double", "half up", "double up", "half away", "to zero", "down")


class Scale(NamedTuple):
    multiplier: Any
    shift: Any
    rounding: Rounding
    #: Double rounding acts as if the number had first been shifted left by this.
    lift: int = 0

    def of(self, numbers: Array) -> Array:
        multiplier, shift = np.asarray(self.multiplier), np.asarray(self.shift)
        if (multiplier == 1).all() and not shift.any():
            return numbers
        largest = max(int(numbers.max()), -int(numbers.min())) * int(multiplier.max())
        if largest >> 61 or shift.max() > 61:
            numbers, multiplier, shift = (x.astype(object) for x in (numbers, multiplier, shift))
        above, below = self._offsets(shift)
        product = numbers * multiplier
        product += above if above is below else np.where(numbers < 0, below, above)
        product >>= shift
        if product.dtype == object:
            return np.clip(product, -(2**62), 2**62).astype(np.int64)
        return product

    def _offsets(self, shift: Array) -> tuple[Any, Any]:
        """What is added before the shift, to a number from 0 on and to one below."""
        step = np.ones_like(shift) << shift
        half, nothing = step >> 1, shift * 0
        second = nothing + (shift > 31 - self.lift) * (1 << 30 >> self.lift)
        up = half + second
        return {
            "double": (up, half - second) if np.any(second) else (half, half),
            "half up": (half, half),
            "double up": (up, up),
            "half away": (half, (step - 1) >> 1),
            "to zero": (nothing, step - 1),
            "down": (nothing, nothing),
        }[self.rounding]


def rounding_of(state: State, name: str) -> Rounding:
    """The U55 keeps the mode with the precision, and the U85 with the scale."""
    if state.chip.is_u85:
        modes, mode = _U85, state.registers.field(f"{name}_scale", 13, 3)
    else:
        modes, mode = _U55, state.registers.field(f"{name}_precision", 14, 2)
    if mode >= len(modes):
        raise unknown(f"the rounding mode {mode}")
    return modes[mode]


def scale_in(state: State, register: str, rounding: Rounding) -> Scale:
    registers = state.registers
    if not state.chip.is_u85:
        return Scale(registers.payload(register), registers.field(register, 0, 6), rounding)
    multiplier = registers.payload(register) % 2**31
    return Scale(
        multiplier, registers.field(register, 0, 6), rounding, registers.field(register, 6, 5)
    )


def output_scale(state: State) -> Scale:
    return scale_in(state, "ofm_scale", rounding_of(state, "ofm"))


def rescaled(state: State, sums: Array) -> Array:
    numbers = _rescaled(state, sums)
    if not state.chip.is_u85 and state.dtype("ofm").itemsize == 4 and (numbers != sums).any():
        state.doubts.add(
            "a convolution or a sum gets its bias and scale even if its result has 32 bits"
        )
    return numbers


def _rescaled(state: State, sums: Array) -> Array:
    """By the one scale of the output, or with each channel's own bias and scale."""
    if state.registers.field("ofm_precision", 8, 1):
        return output_scale(state).of(sums)
    chip, depth = state.chip, sums.shape[-1]
    records = np.empty((depth, 10), np.int64)
    # Two cores of a U65 take the channels in turn.
    cores = 1 if chip.is_u85 else chip.streams
    for core in range(min(cores, depth)):
        own, address = records[core::cores], state.registers.address(f"scale_base{core}")
        own[...] = state.region("scale_region").read_constants(address, own.size).reshape(own.shape)
    is_wide = state.registers.field("acc_format", 0, 2)
    split, end = (6 if is_wide else 4, 8) if chip.is_u85 else (5, 9)
    bias, multiplier = (
        part @ (1 << 8 * np.arange(part.shape[1]))
        for part in np.split(records[:, :end], [split], 1)
    )
    bias -= bias >> 8 * split - 1 << 8 * split
    return Scale(multiplier, records[:, end] & 63, rounding_of(state, "ofm")).of(sums + bias)
