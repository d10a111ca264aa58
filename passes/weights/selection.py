"""Which constants of a function are weights."""

from __future__ import annotations

from functools import partial
from typing import Any

from tosa_py.analysis.constants import constant_values
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.io.weights_file import Weight, stored_dtype
from tosa_py.ir.constants import (
    CONSTANT_OPS,
    data_attribute,
    is_splat,
    numpy_dtype,
    read_array,
)
from tosa_py.ir.graph import operands, producer, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import (
    byte_size,
    element_of,
    element_type_of,
    static_shape_of,
    tensor_type,
    type_shape,
)

# The specification's compile-time constants, by operand index. Shapes are never tensors.
_CONSTANT_OPERANDS = {
    **dict.fromkeys(CONVOLUTION_OPS, (3, 4)),
    "tosa.avg_pool2d": (1, 2),
    "tosa.matmul": (2, 3),
    "tosa.mul": (2,),
    "tosa.negate": (1, 2),
    "tosa.pad": (2,),
    "tosa.rescale": (1, 2, 3, 4),
    "tosa.table": (1,),
}


def large_constants(function: Op, min_bytes: int) -> dict[Op, str | None]:
    """The constants of at least `min_bytes` in source order, each with its reason to stay."""
    ops = walk(function)
    large = [
        op
        for op in ops
        if op.name in CONSTANT_OPS
        and static_shape_of(op.result) is not None
        and byte_size(op.result) >= min_bytes
    ]
    if not large:
        return {}
    chains = recognize(function).chains()
    reasons = {op: "it is a scale or zero point" for chain in chains for op in chain.constants}
    reasons.update(_required_constants(ops, constant_values(ops)))
    return {op: reasons.get(op) or _obstacle(op, function) for op in large}


def _required_constants(ops: list[Op], constants: set[Value]) -> dict[Op, str]:
    """The ops behind each operand that must be constant, if a folder may yet turn it into one.

    A zero point that is computed from an activation holds back none of the weights before it.
    """
    reasons: dict[Op, str] = {}
    for op in ops:
        required = (op.operands[index] for index in _CONSTANT_OPERANDS.get(op.name, ()))
        pending = [value for value in required if value in constants]
        while pending:
            source = producer(pending.pop())
            if source is not None and source not in reasons:
                reasons[source] = f"{op.name} needs it to be a constant"
                pending += operands(source)
    return reasons


def _obstacle(op: Op, function: Op) -> str | None:
    data, value = data_attribute(op), op.result
    assert data is not None
    shape = static_shape_of(value) or ()
    if is_splat(data):
        return "it is a splat, and holds one element"
    if op.parent != function:
        # TOSA's control flow may not read values from outside its regions.
        return "it is inside a region"
    if (
        stored_dtype(element_of(value)) is None
        or value.type != tensor_type(shape, element_type_of(value))
        or type_shape(getattr(data, "type", None)) != shape
    ):
        return f"the file cannot hold a {value.type}"
    numbers = read_array(data)
    if numbers is None or numbers.dtype != numpy_dtype(element_of(value)):
        return "it has no data that can be read"
    return None


def weight_of(constant: Op) -> Weight:
    """For a constant that has no reason to stay."""
    value = constant.result
    data: Any = partial(read_array, constant.attributes[CONSTANT_OPS[constant.name]])
    return Weight(element_of(value), static_shape_of(value) or (), data)
