"""Call a function as its original would be called, whatever passes did to its signature.

Arguments and results may have been permuted or quantized, and weights may have become arguments.
The `tosa_py.*` attributes on each say so, and this undoes it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tosa_py.check.reference_model import dtype_of, run_samples
from tosa_py.ir import signature
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, element_of, fits, shape_of

#: Runs the named function of a module once for each list of arguments.
Runner = Callable[[Op, str, Sequence[Sequence[Array]]], list[list[Array]]]


class Parameter(NamedTuple):
    """An argument as the original function had it. The shape is None if it is unranked."""

    shape: Shape | None
    dtype: np.dtype[Any]
    element: str

    def fits(self, shape: Shape) -> bool:
        return fits(shape, self.shape)


def parameters(function: Op) -> list[Parameter]:
    """The arguments that are not weights."""
    found = []
    for argument, attributes in signature.marked_arguments(function):
        if signature.WEIGHT in attributes:
            continue
        shape = shape_of(argument)
        if shape is not None:
            order = _permutation(function, attributes, len(shape))
            shape = tuple(shape[axis] for axis in np.argsort(order))
        if signature.SCALE in attributes:
            found.append(Parameter(shape, np.dtype(np.float32), "f32"))
        else:
            found.append(
                Parameter(shape, _dtype(argument, attributes), _element(argument, attributes))
            )
    return found


def result_elements(function: Op) -> list[str]:
    """The element type of each result, as the original function had it."""
    pairs = signature.marked_results(function)
    return ["f32" if signature.SCALE in each else _element(value, each) for value, each in pairs]


def _element(value: Value, attributes: dict[str, Any]) -> str:
    """An unsigned or quantized type may have become the signless one with the same bits."""
    original = attributes.get(signature.ELEMENT_TYPE)
    return element_of(value) if original is None else str(original.value)


def _dtype(value: Value, attributes: dict[str, Any]) -> np.dtype[Any]:
    dtype = numpy_dtype(_element(value, attributes))
    return dtype_of(value) if dtype is None else dtype


def call(module: Op, function: Op, inputs: Sequence[Array], weights: str | None) -> list[Array]:
    """The reference model's results for one array for each of `parameters(function)`."""
    return call_each(module, function, [inputs], weights, run_samples)[0]


def call_each(
    module: Op,
    function: Op,
    samples: Sequence[Sequence[Array]],
    weights: str | None,
    runner: Runner,
) -> list[list[Array]]:
    stored = _weights(function, weights)
    arguments = [_arguments(function, inputs, stored) for inputs in samples]
    runs = runner(module, signature.symbol_name(function), arguments)
    return [_restored(function, outputs) for outputs in runs]


def _arguments(function: Op, inputs: Sequence[Array], stored: dict[int, Array]) -> list[Array]:
    given = iter(inputs)
    arrays = []
    for index, (argument, attributes) in enumerate(signature.marked_arguments(function)):
        if index in stored:
            arrays.append(stored[index])
            continue
        array = next(given)
        if signature.SCALE in attributes:
            limits = np.iinfo(_dtype(argument, attributes))
            steps = np.rint(array * np.float32(1 / attributes[signature.SCALE].value))
            array = np.clip(steps + _zero_point(attributes), limits.min, limits.max).astype(
                np.int64
            )
        arrays.append(array.transpose(_permutation(function, attributes, array.ndim)))
    return arrays


def _restored(function: Op, outputs: list[Array]) -> list[Array]:
    restored = []
    for array, (value, attributes) in zip(outputs, signature.marked_results(function), strict=True):
        if signature.ELEMENT_TYPE in attributes:
            array = array.astype(_dtype(value, attributes))
        array = array.transpose(np.argsort(_permutation(function, attributes, array.ndim)))
        if signature.SCALE in attributes:
            steps = array.astype(np.int64) - _zero_point(attributes)
            array = np.multiply(steps, attributes[signature.SCALE].value, dtype=np.float32)
        restored.append(array)
    return restored


def _weights(function: Op, file: str | None) -> dict[int, Array]:
    if not signature.weight_arguments(function):
        return {}
    if file is None:
        raise error_at(function, "this function takes its weights as arguments; pass --weights")
    from tosa_py.io.weight_arguments import load_weights

    return load_weights(function, file)


def _zero_point(attributes: dict[str, Any]) -> int:
    return attributes[signature.ZERO_POINT].value if signature.ZERO_POINT in attributes else 0


def _permutation(function: Op, attributes: dict[str, Any], rank: int) -> list[int]:
    order = signature.recorded_permutation(attributes, rank)
    if order is None:
        raise error_at(function, f"{signature.PERMUTATION} is no permutation of {rank} axes")
    return list(order)
