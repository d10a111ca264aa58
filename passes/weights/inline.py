"""--tosa-inline-weights: check every weight first, and only then change the module."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tosa_py.io.weight_arguments import arrays_for, weight_keys
from tosa_py.io.weights_file import WeightsFile
from tosa_py.ir import signature
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import CONSTANT_OPS, Array, array_attribute
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import block_ops, blocks, erase_dead, is_used, operands, users
from tosa_py.ir.handles import Attribute, Op, Type, Value
from tosa_py.ir.types import bit_width, element_type_of, storage_name, tensor_type
from tosa_py.passes.weights.calls import Function, call_graph, change_operands
from tosa_py.passes.weights.origin import ORIGIN, Origin, read_origin
from tosa_py.passes.weights.views import follow_view
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report


@dataclass(frozen=True)
class InlineWeights(Pass):
    """Turn the arguments that `--tosa-weights-as-inputs` made back into constants.

    Each argument with a `tosa_py.weight` attribute becomes a constant with the data under that
    key, and calls lose the operand. A missing file or key, or a wrong shape, type or content, is
    an error, and the module stays as it was. The file is only read.
    """

    name = "tosa-inline-weights"
    needs_module = True
    statistics: ClassVar[Mapping[str, str]] = {"weights-inlined": "arguments that became constants"}

    file: str = option("weights.safetensors", "The file that holds the weights.")

    def apply(self, root: Op, report: Report) -> None:
        file = WeightsFile.open(self.file)
        arrays = {function: arrays_for(function.op, file) for function in call_graph(root)}
        arrays = {function: each for function, each in arrays.items() if each}
        _check_calls(list(arrays))
        for function, weights in arrays.items():
            for call, _ in function.calls:
                kept = [index for index in range(len(call.operands)) if index not in weights]
                change_operands(call, kept, [])
        made: dict[tuple[Any, ...], Attribute] = {}
        for function, weights in arrays.items():
            report.count("weights-inlined", _inline(function.op, weights, made))


def _check_calls(functions: list[Function]) -> None:
    """Dropping an operand is right only if it is the very weight that the callee names."""
    keys = {function: weight_keys(function.op) for function in functions}
    held: dict[Value, tuple[str, str]] = {}
    for function in functions:
        marked = signature.marked_arguments(function.op)
        for index, key in keys[function].items():
            held[marked[index][0]] = key, str(marked[index][1].get(signature.PERMUTATION))
    for function in functions:
        if function.fixed:
            raise error_at(function.op, f"cannot inline the weights: {function.fixed}")
        arguments = signature.arguments(function.op)
        for call, _ in function.calls:
            passed = operands(call)
            for index, key in keys[function].items():
                if held.get(passed[index]) != held[arguments[index]]:
                    problem = f"operand {index} of this call is not weight '{key}'"
                    raise error_at(call, f"cannot inline the weights: {problem}")


def _inline(function: Op, weights: dict[int, Array], made: dict[tuple[Any, ...], Attribute]) -> int:
    """`made` has the data that other functions got, so that the module holds it once."""
    entry, arguments = blocks(function)[0], signature.arguments(function)
    keys = weight_keys(function)
    all_attributes = signature.signature_attributes(function, "arg_attrs")
    views = {index: _fold_view(arguments[index], weights, index) for index in weights}
    ops = block_ops(entry)
    positions = {op: position for position, op in enumerate(ops)}
    first_readers = {
        index: min(
            (positions.get(_in_body(op, function), len(ops)) for op in users(arguments[index])),
            default=len(ops),
        )
        for index in weights
    }
    count = 0
    for index, array in weights.items():
        argument, attributes = arguments[index], all_attributes[index]
        origin = read_origin(attributes.get(ORIGIN), function)
        if origin is None and not is_used(argument):
            continue
        origin = origin or Origin(resource=f"weight_{keys[index]}")
        # Other passes may have moved the ops since the position was recorded.
        position = max(0, min(origin.position, len(ops) - 1, first_readers[index]))
        builder = Builder(ops[position], argument.location)
        element = element_type_of(argument)
        if origin.resource is None or not origin.quantized_data:
            element = builder.type(storage_name(str(element)))
        order = str(attributes.get(signature.PERMUTATION)), views[index]
        identity = keys[index], order, element, origin.resource
        if identity not in made:
            made[identity] = _data(array, element, origin.resource)
        name = origin.op if element == element_type_of(argument) else Origin().op
        fields = {**(origin.attributes or {}), CONSTANT_OPS[name]: made[identity]}
        argument.replace_all_uses_with(builder.create(name, [], [argument.type], fields).result)
        count += 1
    for index in reversed(weights):
        entry.erase_argument(index)
        del all_attributes[index]
    signature.update_function_type(function)
    signature.set_signature_attributes(function, "arg_attrs", all_attributes)
    return count


def _fold_view(argument: Value, weights: dict[int, Array], index: int) -> str:
    """Make the argument and its array what their view gives. Returns what tells views apart."""
    ops, weights[index] = follow_view(argument, weights[index])
    identity = str([(op.result.type, op.attributes.get("perms")) for op in ops])
    if ops:
        argument.set_type(ops[-1].result.type)
        ops[-1].result.replace_all_uses_with(argument)
        erase_dead(ops[-1:])
    return identity


def _in_body(op: Op, function: Op) -> Op:
    while (parent := op.parent) is not None and parent != function:
        op = parent
    return op


def _data(array: Array, element: Type, resource: str | None) -> Attribute:
    as_stored = bit_width(str(element)) == 8 * array.itemsize
    if resource is None or not (as_stored and array.flags.c_contiguous and array.flags.aligned):
        return array_attribute(array, element, resource=resource)
    # The module reads from the mapped file, which is never changed in place.
    return ir_of(element).DenseResourceElementsAttr.get_from_buffer(
        array.reshape(-1).view(np.uint8),
        resource,
        tensor_type(array.shape, element),
        alignment=array.itemsize,
        context=element.context,
    )
