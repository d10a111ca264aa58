"""Unroll ONNX's LSTM and GRU, for which torch-mlir makes a loop that it cannot lower."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from tosa_py.frontends.onnx.editing import Editor, ModelError, Node, Rule, attributes, input_of
from tosa_py.ir.constants import Array

#: A step's input or its state, times one gate's weights.
_Product = Callable[[str, int], str]
_Cell = Callable[[Editor, Node, _Product, _Product, str, list[str]], list[str]]
_USUAL = {"LSTM": [b"Sigmoid", b"Tanh", b"Tanh"], "GRU": [b"Sigmoid", b"Tanh"]}


def _lstm(
    edit: Editor, node: Node, of_input: _Product, of_state: _Product, x: str, state: list[str]
) -> list[str]:
    sums = [edit.op("Add", of_input(x, gate), of_state(state[0], gate)) for gate in range(4)]
    write, read, keep = (edit.op("Sigmoid", each) for each in sums[:3])
    new = edit.op("Mul", write, edit.op("Tanh", sums[3]))
    cell = edit.op("Add", edit.op("Mul", keep, state[1]), new)
    return [edit.op("Mul", read, edit.op("Tanh", cell)), cell]


def _gru(
    edit: Editor, node: Node, of_input: _Product, of_state: _Product, x: str, state: list[str]
) -> list[str]:
    (hidden,) = state
    keep, reset = (
        edit.op("Sigmoid", edit.op("Add", of_input(x, gate), of_state(hidden, gate)))
        for gate in range(2)
    )
    if attributes(node).get("linear_before_reset"):
        recalled = edit.op("Mul", reset, of_state(hidden, 2))
    else:
        recalled = of_state(edit.op("Mul", reset, hidden), 2)
    new = edit.op("Tanh", edit.op("Add", of_input(x, 2), recalled))
    return [edit.op("Add", new, edit.op("Mul", keep, edit.op("Sub", hidden, new)))]


def _products(edit: Editor, weights: Array, bias: Array, size: int) -> _Product:
    gates = [
        (edit.stored(weights[start : start + size].T), edit.stored(bias[start : start + size]))
        for start in range(0, len(weights), size)
    ]
    return lambda x, gate: edit.op("Add", edit.op("MatMul", x, gates[gate][0]), gates[gate][1])


def _unrolled(cell: _Cell, states: int, edit: Editor, node: Node) -> list[str]:
    options = attributes(node)
    weights, recurrent = map(edit.constant, node.input[1:3])
    directions, _, size = recurrent.shape
    usual = _USUAL[node.op_type] * directions
    if (
        options.get("activations", usual) != usual
        or any(options.get(name) for name in ("clip", "input_forget", "layout"))
        or any(input_of(node, index) for index in (4, 7))
    ):
        raise ModelError(
            f"only a plain {node.op_type} is supported: no sequence lengths, peepholes, clipping, "
            "batch-first layout or other activations",
            node.name,
        )
    steps, batch, _ = edit.shape(node.input[0])
    zeros = np.zeros((directions, 2 * weights.shape[1]), weights.dtype)
    biases = edit.constant(node.input[3]) if input_of(node, 3) else zeros

    def part(value: str, index: int) -> str:
        bounds = (np.array([each], np.int64) for each in (index, index + 1, 0))
        return edit.reshape(edit.op("Slice", value, *bounds), [batch, -1])

    def stacked(values: list[str]) -> str:
        return edit.op("Concat", *values, axis=0)

    outputs: dict[tuple[int, int], str] = {}
    finals = []
    for direction in range(directions):
        pairs = zip((weights, recurrent), np.split(biases[direction], 2), strict=True)
        of_input, of_state = (_products(edit, each[direction], bias, size) for each, bias in pairs)
        empty = edit.stored(np.zeros((batch, size), weights.dtype))
        given = [input_of(node, 5 + index) for index in range(states)]
        state = [part(each, direction) if each else empty for each in given]
        is_backward = direction == 1 or options.get("direction") == b"reverse"
        for step in range(steps)[:: -1 if is_backward else 1]:
            state = cell(edit, node, of_input, of_state, part(node.input[0], step), state)
            outputs[step, direction] = state[0]
        finals.append(state)
    sequence = stacked([outputs[key] for key in sorted(outputs)])
    return [
        edit.reshape(sequence, [steps, directions, batch, size]),
        *(
            edit.reshape(stacked(list(x)), [directions, batch, size])
            for x in zip(*finals, strict=True)
        ),
    ]


RECURRENCES: dict[str, Rule] = {
    "LSTM": partial(_unrolled, _lstm, 2),
    "GRU": partial(_unrolled, _gru, 1),
}
