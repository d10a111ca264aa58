"""Read Vela's `.tflite` as firmware does: one `ethos-u` op, and the places of its tensors."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.ir.constants import Array
from tosa_py.vela.chips import CHIPS, Chip

# By the numbers of TensorFlow Lite's schema.
_DTYPES = {2: "int32", 3: "uint8", 4: "int64", 6: "bool", 7: "int16", 9: "int8", 16: "uint16"}
# Only an input that nothing reads can be a float.
_DTYPES |= {0: "float32", 1: "float16"}
_HEADER_WORDS = 8


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    #: In the scratch memory. None for an input that nothing reads, or a constant result.
    offset: int | None
    data: Array | None


class Program(NamedTuple):
    chip: Chip
    #: The words of the command stream.
    commands: Array
    constants: Array
    scratch_bytes: int
    fast_bytes: int
    inputs: list[Tensor]
    outputs: list[Tensor]


def read_program(tflite: bytes) -> Program:
    from ethosu.vela.tflite.Model import Model

    model = Model.GetRootAsModel(bytearray(tflite), 0)
    graph = model.Subgraphs(0)
    ops = [graph.Operators(index) for index in range(graph.OperatorsLength())]
    names = [model.OperatorCodes(op.OpcodeIndex()).CustomCode() for op in ops]
    if names != [b"ethos-u"] or model.SubgraphsLength() != 1:
        others = sum(name != b"ethos-u" for name in names)
        raise TosaPyError(
            f"the simulator runs one command stream, and Vela's file has {len(ops) - others}, "
            f"beside {others} ops for the CPU"
        )
    offsets = _offsets(model)
    commands, constants, scratch, fast, *read = ops[0].InputsAsNumpy().tolist()
    placed = {*read, *ops[0].OutputsAsNumpy().tolist()}

    def data(index: int) -> Array:
        buffer = model.Buffers(graph.Tensors(index).Buffer())
        return buffer.DataAsNumpy() if buffer.DataLength() else np.zeros(0, np.uint8)

    def tensor(index: int) -> Tensor:
        each = graph.Tensors(index)
        if each.Type() not in _DTYPES:
            raise TosaPyError(f"the simulator does not know the tensor type {each.Type()}")
        shape = tuple(map(each.Shape, range(each.ShapeLength())))
        offset = offsets[index] - offsets[scratch] if index in placed else None
        stored = data(index).view(_DTYPES[each.Type()])
        return Tensor(shape, stored.dtype, offset, stored if stored.size else None)

    words = data(commands).view("<u4")
    return Program(
        _chip_in(words),
        words[_HEADER_WORDS:],
        data(constants),
        *(int(np.prod(tensor(each).shape)) for each in (scratch, fast)),  # type: ignore[call-arg, arg-type]
        [tensor(graph.Inputs(index)) for index in range(graph.InputsLength())],
        [tensor(graph.Outputs(index)) for index in range(graph.OutputsLength())],
    )


def _offsets(model: Any) -> list[int]:
    """Of each tensor in the arena, after three words of header."""
    for index in range(model.MetadataLength()):
        if model.Metadata(index).Name() == b"OfflineMemoryAllocation":
            buffer = model.Buffers(model.Metadata(index).Buffer())
            return buffer.DataAsNumpy().view("<i4")[3:].tolist()
    raise TosaPyError("Vela's file lacks its OfflineMemoryAllocation")


def _chip_in(words: Array) -> Chip:
    """The driver refuses a stream whose header names another chip."""
    if words[0].tobytes() != b"COP1" or int(words[7]) >> 16 != len(words) - _HEADER_WORDS & 0xFFFF:
        raise TosaPyError("the simulator does not know the header of this command stream")
    config = int(words[2])
    product = {0: 55, 1: 65, 2: 85}.get(config >> 28)
    name = f"ethos-u{product}-{1 << (config & 15)}"
    if name not in CHIPS:
        raise TosaPyError(f"the simulator does not know the configuration {config:#x}")
    return CHIPS[name]
