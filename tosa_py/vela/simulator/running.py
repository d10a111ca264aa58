"""Run Vela's file on inputs, as firmware would: fill the arena, run the stream, read the arena."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.ir.constants import Array
from tosa_py.vela.program import Tensor, read_program
from tosa_py.vela.simulator import windows
from tosa_py.vela.simulator.elementwise import elementwise
from tosa_py.vela.simulator.faults import StreamFault
from tosa_py.vela.simulator.memory import Access, Region
from tosa_py.vela.simulator.state import State
from tosa_py.vela.simulator.stream import operations
from tosa_py.vela.simulator.transfers import transfer

_UNITS: dict[str, Callable[[State, int], None]] = {
    "conv": windows.convolution,
    "depthwise": windows.depthwise,
    "pool": windows.pool,
    "resize": windows.resize,
    "elementwise": elementwise,
    "dma": transfer,
}


class Simulator:
    """`tflite` is the content of Vela's NAME_vela.tflite."""

    def __init__(self, tflite: bytes) -> None:
        self.program = read_program(tflite)
        self._decoded: dict[object, Array] = {}
        #: What the runs so far have assumed of the hardware, where no source settles it.
        self.doubts: set[str] = set()

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """The shapes of the results are Vela's, which may have more axes than the network's."""
        program, state = self.program, State(self.program, self._decoded)
        scratch = state.regions[1]
        sizes = [math.prod(each.shape) for each in program.inputs]
        if [np.size(each) for each in inputs] != sizes:
            raise TosaPyError(f"the stream takes inputs of {sizes} elements")
        for tensor, array in zip(program.inputs, inputs, strict=True):
            if tensor.offset is not None:
                scratch.write(_access(tensor), np.ravel(array))
        for kind, mode, offset, state.registers in operations(program.commands, program.chip):
            try:
                _UNITS[kind](state, mode)
            except StreamFault as fault:
                place = f"the {kind} operation at byte {offset} of the stream"
                raise StreamFault(f"{place} is wrong: {fault.diagnostics[0].message}") from None
        self.doubts |= state.doubts
        return [_result(scratch, *each) for each in enumerate(program.outputs)]


def _access(tensor: Tensor) -> Access:
    assert tensor.offset is not None
    dtype = np.dtype(np.int8) if tensor.dtype == bool else tensor.dtype
    return Access(tensor.offset, [math.prod(tensor.shape)], [dtype.itemsize], dtype)


def _result(scratch: Region, index: int, tensor: Tensor) -> Array:
    try:
        if tensor.offset is None and tensor.data is None:
            raise StreamFault("it has no place")
        numbers = scratch.read(_access(tensor)) if tensor.data is None else tensor.data
    except StreamFault:
        raise StreamFault(f"the stream does not write all of result {index}") from None
    return numbers.astype(tensor.dtype).reshape(tensor.shape)
