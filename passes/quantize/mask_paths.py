"""The ways by which a mask can reach a softmax, a maximum or an argmax, and nothing else."""

from __future__ import annotations

from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.constants import Constants
from tosa_py.analysis.layers import find_layers, only_inside
from tosa_py.analysis.moves import DATA_MOVEMENT, behind_rearrangements, element_sources
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.softmax import Softmax
from tosa_py.evaluate import is_pointwise
from tosa_py.forms.table import Form, form_of
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.graph import block_ops, blocks, operands, producer, results, users
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import arguments
from tosa_py.passes.quantize.placement import is_real

#: Swin masks with -100.
SHALLOWEST = -99.5
# This keeps each look at what a mask is made of short.
_MOST_BEHIND = 64
_ARITHMETIC = (Form.ALIGNED, Form.PRODUCT, Form.NEGATE)
_CHOOSING = (Form.MOVEMENT, Form.SELECT, Form.PAD, Form.CONCAT)


class Reader(Enum):
    SOFTMAX = auto()
    #: A softmax that gives 0 for a row of -inf.
    GUARDED = auto()
    LOG_SOFTMAX = auto()
    MAXIMUM = auto()
    ARGMAX = auto()
    EXPONENTIAL = auto()


_READERS = {
    "tosa.reduce_max": Reader.MAXIMUM,
    "tosa.max_pool2d": Reader.MAXIMUM,
    "tosa.argmax": Reader.ARGMAX,
    "tosa.exp": Reader.EXPONENTIAL,
}


class Operand(NamedTuple):
    """It goes into `result` as `value * sign * factor`."""

    result: Value
    index: int  # type: ignore[assignment]
    value: Value
    sign: int = 1
    factor: float = 1.0

    @property
    def op(self) -> Op:
        op = producer(self.result)
        assert op is not None
        return op

    @property
    def is_fill(self) -> bool:
        """Whether it takes the place of other elements."""
        return form_of(self.op) in (Form.SELECT, Form.PAD, Form.CONCAT)


class Paths:
    def __init__(self, function: Op) -> None:
        self.function, self.ops = function, block_ops(blocks(function)[0])
        self.constants, qdq = Constants(), recognize(function)
        self.following = {v: after for op, after in pairwise(self.ops) for v in results(op)}
        layers = find_layers(self.ops, self.constants)
        #: What only moves and pointwise ops make of arguments and constants. A mask is among these.
        self.side = set(arguments(function))
        #: The values that such readers read, and the log-softmaxes and maxima of each.
        self.ends: dict[Value, set[Reader]] = {}
        self.logarithms: dict[Value, list[Value]] = {}
        self.maxima: dict[Value, list[Value]] = {}
        #: For each value that nothing else reads in the end, those readers.
        self.readers: dict[Value, set[Reader]] = {}
        self._operands: dict[Value, list[Operand]] = {}
        self._opaque = only_inside([*qdq.chains(), *layers.values()], self.ops)
        self._opaque |= {*layers, *qdq.quantizes, *qdq.dequantizes}
        self._softmaxes: dict[Value, list[Softmax]] = {}
        for layer in layers.values():
            if isinstance(layer, Softmax):
                self._softmaxes.setdefault(layer.input, []).append(layer)
        single = [op for op in self.ops if len(op.results) == 1]
        for op in single:
            is_simple = is_pointwise(op) or form_of(op) in (*_CHOOSING, Form.LOOKUP)
            if op.result in self.constants or (is_simple and self.side.issuperset(operands(op))):
                self.side.add(op.result)
        for op in reversed(single):
            self._visit(op)
        #: Those among `readers` that pass a mask on, in source order.
        self.values = [*reversed(self._operands)]
        read = [each for parts in self._operands.values() for each in parts]
        candidates = [each for each in read if self._may_be_mask(each)]
        #: What may be a mask, or go into one.
        self.suspects = {x for each in candidates for x in (each.value, *self.behind(each.value))}
        self.suspects.update(*map(self.deciding, self.values if candidates else ()))
        self.watched = self.suspects.union((each.value for each in read), *self.maxima.values())

    def operands(self, value: Value) -> list[Operand]:
        return self._operands[value]

    def is_argument(self, value: Value) -> bool:
        return behind_rearrangements(value, DATA_MOVEMENT)[1] is None

    def is_beside_scores(self, operand: Operand) -> bool:
        """Whether a softmax's scores, which are no plain function of arguments, meet it there."""
        if self.readers[operand.result] & set(_READERS.values()):
            return False
        return any(each.value not in self.side for each in self._operands[operand.result])

    def is_only_returned(self, value: Value) -> bool:
        return all(
            op == self.ops[-1] or (op.name in DATA_MOVEMENT and self.is_only_returned(op.result))
            for op in users(value)
        )

    def deciding(self, value: Value) -> list[Value]:
        """The floats that a select's condition is made of, as in `causal + padding == 0`."""
        op = producer(value)
        if op is None or op.name != "tosa.select" or op.operands[0] not in self.side:
            return []
        return self.behind(op.operands[0])

    def behind(self, value: Value) -> list[Value]:
        """The float variables that a side value is made of."""
        found = [value]
        for each in found:
            is_end = each in self.constants or each in self._opaque or len(found) > _MOST_BEHIND
            op = None if is_end else producer(each)
            found += [x for x in (operands(op) if op else ()) if x not in found]
        return [x for x in found[1:] if is_real(x) and x not in self.constants]

    def magnitude(self, value: Value) -> float:
        """That of the greatest constant that goes into a side value. A log of 0 is one too."""
        values = (each for each in (value, *self.behind(value)) if each not in self._opaque)
        ops = list(filter(None, map(producer, values)))
        if any(op.name == "tosa.log" for op in ops):
            return np.inf
        read = (self.constants.numbers(x) for op in ops for x in operands(op) if is_real(x))
        return max((float(np.abs(x).max(initial=0)) for x in read if x is not None), default=0.0)

    def root_of(self, value: Value) -> Value:
        """What a value is made of by arithmetic with constants."""
        while (op := producer(value)) and (form_of(op) in _ARITHMETIC or op.name == "tosa.log"):
            variables = [each for each in operands(op) if each not in self.constants]
            if len(variables) != 1 or value in self._opaque:
                break
            value = variables[0]
        return value

    def is_normal(self, value: Value) -> bool:
        """Whether it is `select(number > term, number, term or number)` already."""
        op = producer(value) if value in self.side else None
        test = producer(op.operands[0]) if op and op.name == "tosa.select" else None
        if op is None or test is None or test.name != "tosa.greater":
            return False
        numbers = map(self.constants.scalar, (test.operands[0], op.operands[1]))
        is_kept = op.operands[2] == test.operands[1] or op.operands[2] in self.constants
        return is_kept and all((x or 0) < 0 for x in numbers)

    def _may_be_mask(self, operand: Operand) -> bool:
        value = operand.value
        if value not in self.constants:
            return value in self.side and len(self._operands[operand.result]) > 1
        numbers = self.constants.numbers(value)
        return numbers is not None and bool((numbers * operand.sign <= SHALLOWEST).any())

    def _visit(self, op: Op) -> None:
        value, own, later = op.result, set[Reader](), set[Reader]()
        if not is_real(value) or value in self.constants or value in self._opaque:
            return
        softmaxes = self._softmaxes.get(value, [])
        for user in users(value):
            if found := [_kind(each) for each in softmaxes if user in each.ops]:
                own.update(found)
            elif user.name in _READERS and user.result in self._operands:
                later |= {Reader.MAXIMUM, *self.readers[user.result]}
            elif user.name in _READERS:
                own.add(_READERS[user.name])
            elif len(user.results) == 1 and any(
                each.value == value and each.sign > 0
                for each in self._operands.get(user.result, ())
            ):
                later |= self.readers[user.result]
            else:
                return
        if (own or later) and not self.is_normal(value) and (parts := self._passed_on(op)):
            self.readers[value], self._operands[value] = own | later, parts
            if own:
                self.ends[value] = own
                self.logarithms[value] = [each.result for each in softmaxes if each.is_log]
                maxima = (x for x in users(value) if _READERS.get(x.name) is Reader.MAXIMUM)
                self.maxima[value] = [x.result for x in maxima if x.result not in self._opaque]

    def _passed_on(self, op: Op) -> list[Operand]:
        """The operands whose masked elements are masked in the result too."""
        form, inputs, result = form_of(op), operands(op), op.result
        if not all(map(is_real, element_sources(op) or inputs[: 2 - (form is Form.CAST)])):
            return []
        if form in _CHOOSING or _READERS.get(op.name) is Reader.MAXIMUM:
            sources = element_sources(op)
            return [Operand(result, i, x) for i, x in enumerate(inputs) if x in sources]
        if op.name in ("tosa.add", "tosa.sub"):
            sign = 1 if op.name == "tosa.add" else -1
            return [Operand(result, 0, inputs[0]), Operand(result, 1, inputs[1], sign)]
        if form is Form.CAST or (form is Form.CLAMP and scalar_attr(op, "min_val") <= SHALLOWEST):
            return [Operand(result, 0, inputs[0])]
        for index in (0, 1) if op.name in ("tosa.mul", "tosa.maximum") else ():
            number = self.constants.scalar(inputs[1 - index]) or 0
            if form is Form.PRODUCT and 0 < number < np.inf:
                return [Operand(result, index, inputs[index], 1, number)]
            if form is Form.ALIGNED and number <= SHALLOWEST:
                return [Operand(result, index, inputs[index])]
        return []


def _kind(softmax: Softmax) -> Reader:
    if softmax.is_log:
        return Reader.LOG_SOFTMAX
    return Reader.GUARDED if softmax.zeroes_masked_rows else Reader.SOFTMAX
