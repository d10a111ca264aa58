"""Run a whole function, with its calls, control flow and variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tosa_py.evaluate.ops import can_evaluate, dtype_of, prepare_op
from tosa_py.evaluate.sizes import evaluate_size_op, is_size_op
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array, read_array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import block_ops, blocks, functions, operands, read_by, results, walk
from tosa_py.ir.handles import Block, Op, Value
from tosa_py.ir.signature import arguments, enclosing_module, symbol_name
from tosa_py.ir.traits import is_pure
from tosa_py.ir.types import fits, shape_of
from tosa_py.pipeline.decompositions import decomposed_function, has_decomposition, undefined

#: Called with each value and its elements, which it must not change.
Observer = Callable[[Value, Array], None]
_KNOWN = ("tosa.", "quant.", "func.", "builtin.")
_Frame = dict[Value, Array]


class Instruction(NamedTuple):
    run: Callable[[list[Array], _Frame, Observer | None], list[Array]]
    operands: list[Value]
    results: list[Value]
    last_uses: list[Value]


class Body(NamedTuple):
    arguments: list[Value]
    #: What needs no input, and is computed once.
    constants: _Frame
    steps: list[Instruction]
    yielded: list[Value]


class Interpreter:
    """A function, prepared once to run on many samples. It is valid until the IR changes.

    Raises `TosaPyError` at once for an op that it cannot evaluate. Variables keep their contents
    from one run to the next; a run that fails does not change them.
    """

    def __init__(self, function: Op) -> None:
        self._function = function
        self._variables: dict[str, Array | None] = {}
        self._bodies: dict[Op, Body | None] = {}
        self._decompositions: list[object] = []
        with np.errstate(all="ignore"):
            self.body = self._prepare_function(function)

    def run(self, inputs: Sequence[Array], observer: Observer | None = None) -> list[Array]:
        """The results. Each value is freed after its last use.

        `observer` sees block arguments and op results, each time that their block runs. It sees a
        block's constants first; all else comes in source order.
        """
        declared = arguments(self._function)
        if len(inputs) != len(declared):
            raise error_at(self._function, f"expected {len(declared)} inputs, got {len(inputs)}")
        arrays = [np.asarray(x, dtype_of(value)) for x, value in zip(inputs, declared, strict=True)]
        for index, (array, value) in enumerate(zip(arrays, declared, strict=True)):
            if not fits(array.shape, shape_of(value)):
                message = f"input {index} has shape {array.shape}, which is no {value.type}"
                raise error_at(self._function, message)
        variables = dict(self._variables)
        try:
            with np.errstate(all="ignore"):
                return _run(self.body, arrays, {}, observer)
        except BaseException:
            self._variables = variables
            raise

    def reset(self) -> None:
        """Give each variable its initial value again."""
        self._variables = {}

    def _prepare_function(self, function: Op) -> Body:
        if function not in self._bodies:
            if len(blocks(function)) != 1:
                raise error_at(function, "cannot evaluate a function that is not one block")
            self._bodies[function] = None
            self._bodies[function] = self._prepare(blocks(function)[0])
        body = self._bodies[function]
        if body is None:
            raise error_at(function, "cannot evaluate a function that calls itself")
        return body

    def _prepare(self, block: Block) -> Body:
        *ops, terminator = block_ops(block)
        constants: _Frame = {}
        steps = []
        last_use: dict[Value, Instruction] = {}
        for op in ops:
            step = Instruction(self._runner(op), operands(op), results(op), [])
            if is_pure(op) and all(value in constants for value in step.operands):
                arrays = step.run([constants[value] for value in step.operands], {}, None)
                constants.update(zip(step.results, arrays, strict=True))
                continue
            steps.append(step)
            last_use.update(dict.fromkeys([*read_by(op), *step.results], step))
        yielded = operands(terminator)
        for value in last_use.keys() - yielded:
            last_use[value].last_uses.append(value)
        return Body(list(block.arguments), constants, steps, yielded)

    def _runner(self, op: Op) -> Callable[[list[Array], _Frame, Observer | None], list[Array]]:
        if op.name in ("tosa.cond_if", "tosa.while_loop"):
            run = _branch if op.name == "tosa.cond_if" else _loop
            first, second = map(self._prepare, blocks(op))
            return partial(run, first, second)
        if op.name == "func.call":
            name, module = scalar_attr(op, "callee"), enclosing_module(op)
            for function in [] if module is None else functions(module):
                if symbol_name(function) == name and enclosing_module(function) == module:
                    body = self._prepare_function(function)
                    return lambda inputs, frame, observer: _run(body, inputs, {}, observer)
            raise error_at(op, f"cannot evaluate @{name}, which has no body")
        if op.name.startswith("tosa.variable"):
            return lambda inputs, frame, observer: self._access(op, inputs)
        if has_decomposition(op):
            module, function = decomposed_function(op, [each.type for each in operands(op)])
            self._decompositions.append(module)
            parts = self._prepare(blocks(function)[0])
            return lambda inputs, frame, observer: _run(parts, inputs, {}, None)
        if is_size_op(op):
            return lambda inputs, frame, observer: evaluate_size_op(op, inputs)
        if not can_evaluate(op) and (op.name == "tosa.custom" or not op.name.startswith(_KNOWN)):
            raise undefined(op, "the evaluator")
        prepared = prepare_op(op)
        return lambda inputs, frame, observer: prepared(inputs)

    def _access(self, op: Op, inputs: list[Array]) -> list[Array]:
        name = _variable_name(op)
        if inputs:
            self._variables[name] = inputs[0]
        elif name not in self._variables:
            for each in walk(enclosing_module(op) or self._function):
                if each.name == "tosa.variable" and _variable_name(each) == name:
                    initial = each.attributes.get("initial_value")
                    self._variables[name] = None if initial is None else read_array(initial)
        if op.name != "tosa.variable_read":
            return []
        if (contents := self._variables.get(name)) is None:
            raise error_at(op, f"variable '{name}' is read before it is written")
        return [contents]


def _variable_name(op: Op) -> str:
    return str(scalar_attr(op, "name") or scalar_attr(op, "sym_name"))


def _run(body: Body, inputs: list[Array], outer: _Frame, observer: Observer | None) -> list[Array]:
    # The regions of a `cond_if` may take no arguments, and read the values around them.
    own = body.constants | dict(zip(body.arguments, inputs, strict=False))
    if observer is not None:
        for value in own:
            observer(value, own[value])
    frame = outer | own
    for step in body.steps:
        arrays = step.run([frame[value] for value in step.operands], frame, observer)
        frame.update(zip(step.results, arrays, strict=True))
        if observer is not None:
            for value in step.results:
                observer(value, frame[value])
        for value in step.last_uses:
            frame.pop(value, None)
    return [frame[value] for value in body.yielded]


def _branch(
    then: Body, otherwise: Body, inputs: list[Array], frame: _Frame, observer: Observer | None
) -> list[Array]:
    return _run(then if inputs[0].item() else otherwise, inputs[1:], frame, observer)


def _loop(
    condition: Body, body: Body, inputs: list[Array], frame: _Frame, observer: Observer | None
) -> list[Array]:
    while _run(condition, inputs, frame, observer)[0].item():
        inputs = _run(body, inputs, frame, observer)
    return inputs
