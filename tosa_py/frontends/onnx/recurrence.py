"""Unroll ONNX's LSTM, GRU and RNN, for which torch-mlir makes a loop that it cannot lower."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.source import ModelError
from tosa_py.ir.constants import Array

#: A step's input or its state, times one gate's weights.
_Product = Callable[[str, int], str]
_Cell = Callable[["_Layer", str, list[str]], list[str]]
_USUAL = {"LSTM": [b"Sigmoid", b"Tanh", b"Tanh"], "GRU": [b"Sigmoid", b"Tanh"], "RNN": [b"Tanh"]}
_ACTIVATIONS = {b"Sigmoid", b"Tanh", b"Relu"}


class _Layer(NamedTuple):
    """One direction of a node."""

    edit: Editor
    node: Node
    direction: int
    of_input: _Product
    of_state: _Product


def _activations(node: Node, direction: int) -> list[str]:
    usual = _USUAL[node.op_type]
    named = attributes(node).get("activations", usual * 2)
    return [each.decode() for each in named[direction * len(usual) :][: len(usual)]]


def _lstm(layer: _Layer, x: str, state: list[str]) -> list[str]:
    edit, node, direction, of_input, of_state = layer
    of_gate, of_new, of_cell = _activations(node, direction)
    sums = [edit.op("Add", of_input(x, gate), of_state(state[0], gate)) for gate in range(4)]

    def gate(index: int, cell: str) -> str:
        if not input_of(node, 7):
            return edit.op(of_gate, sums[index])
        peephole = np.split(edit.constant(node.input[7])[direction], 3)[index]
        return edit.op(of_gate, edit.op("Add", sums[index], edit.op("Mul", cell, peephole)))

    write, keep = gate(0, state[1]), gate(2, state[1])
    new = edit.op("Mul", write, edit.op(of_new, sums[3]))
    cell = edit.op("Add", edit.op("Mul", keep, state[1]), new)
    return [edit.op("Mul", gate(1, cell), edit.op(of_cell, cell)), cell]


def _gru(layer: _Layer, x: str, state: list[str]) -> list[str]:
    edit, node, direction, of_input, of_state = layer
    (hidden,), (of_gate, of_new) = state, _activations(node, direction)
    keep, reset = (
        edit.op(of_gate, edit.op("Add", of_input(x, gate), of_state(hidden, gate)))
        for gate in range(2)
    )
    if attributes(node).get("linear_before_reset"):
        recalled = edit.op("Mul", reset, of_state(hidden, 2))
    else:
        recalled = of_state(edit.op("Mul", reset, hidden), 2)
    new = edit.op(of_new, edit.op("Add", of_input(x, 2), recalled))
    return [edit.op("Add", new, edit.op("Mul", keep, edit.op("Sub", hidden, new)))]


def _rnn(layer: _Layer, x: str, state: list[str]) -> list[str]:
    edit, node, direction, of_input, of_state = layer
    (activation,) = _activations(node, direction)
    return [edit.op(activation, edit.op("Add", of_input(x, 0), of_state(state[0], 0)))]


def _products(edit: Editor, weights: Array, bias: Array, size: int) -> _Product:
    gates = [
        (edit.stored(weights[start : start + size].T), edit.stored(bias[start : start + size]))
        for start in range(0, len(weights), size)
    ]
    return lambda x, gate: edit.op("Add", edit.op("MatMul", x, gates[gate][0]), gates[gate][1])


def _refuse_the_unusual(edit: Editor, node: Node) -> None:
    options, lengths = attributes(node), input_of(node, 4)
    steps = edit.shape(node.input[0])[options.get("layout", 0)]
    if lengths and not (edit.is_constant(lengths) and (edit.constant(lengths) == steps).all()):
        problem = f"sequence lengths other than a constant {steps}"
    elif not _ACTIVATIONS.issuperset(options.get("activations", ())):
        problem = "activations other than Sigmoid, Tanh and Relu"
    elif "clip" in options or options.get("input_forget"):
        problem = "clip or input_forget"
    else:
        return
    raise ModelError(
        f"this {node.op_type} has {problem}, which is not supported; export the model without that",
        node.name,
    )


def _unrolled(cell: _Cell, states: int, edit: Editor, node: Node) -> list[str]:
    _refuse_the_unusual(edit, node)
    options = attributes(node)
    weights, recurrent = map(edit.constant, node.input[1:3])
    directions, _, size = recurrent.shape
    is_batch_first = options.get("layout", 0)
    steps, batch = edit.shape(node.input[0])[:2][:: -1 if is_batch_first else 1]
    zeros = np.zeros((directions, 2 * weights.shape[1]), weights.dtype)
    biases = edit.constant(node.input[3]) if input_of(node, 3) else zeros

    def part(value: str, index: int) -> str:
        return edit.reshape(edit.slice(value, is_batch_first, index, index + 1), [batch, -1])

    def stacked(values: Sequence[str], *sizes: int) -> str:
        shape = [batch, *sizes, size] if is_batch_first else [*sizes, batch, size]
        return edit.reshape(edit.op("Concat", *values, axis=is_batch_first), shape)

    outputs: dict[tuple[int, int], str] = {}
    finals = []
    for direction in range(directions):
        pairs = zip((weights, recurrent), np.split(biases[direction], 2), strict=True)
        of_input, of_state = (_products(edit, each[direction], bias, size) for each, bias in pairs)
        layer = _Layer(edit, node, direction, of_input, of_state)
        empty = edit.stored(np.zeros((batch, size), weights.dtype))
        given = [input_of(node, 5 + index) for index in range(states)]
        state = [part(each, direction) if each else empty for each in given]
        is_backward = direction == 1 or options.get("direction") == b"reverse"
        for step in range(steps)[:: -1 if is_backward else 1]:
            state = cell(layer, part(node.input[0], step), state)
            outputs[step, direction] = state[0]
        finals.append(state)
    return [
        stacked([outputs[key] for key in sorted(outputs)], steps, directions),
        *(stacked(each, directions) for each in zip(*finals, strict=True)),
    ]


RULES: dict[str, Rule] = {
    "LSTM": partial(_unrolled, _lstm, 2),
    "GRU": partial(_unrolled, _gru, 1),
    "RNN": partial(_unrolled, _rnn, 1),
}
