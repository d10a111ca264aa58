"""What a pair follows and what it feeds, in the terms of the stripping policy."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto

from tosa_py.analysis.constants import constant_values
from tosa_py.analysis.moves import MOVES, behind_rearrangements
from tosa_py.analysis.qdq.chains import Qdq, is_float
from tosa_py.analysis.softmax import match_softmax
from tosa_py.ir.graph import operands, producer, users, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import weight_arguments
from tosa_py.ir.traits import CONVOLUTION_OPS, is_pure
from tosa_py.ir.types import element_of

_PRODUCTS = CONVOLUTION_OPS | {"tosa.matmul"}
_ARITHMETIC = frozenset({"tosa.add", "tosa.sub", "tosa.mul"})
# torch-mlir tiles an operand of a matmul that broadcasts, and casts those of an f16 one to f32.
_PREPARE_OPERANDS = frozenset({"tosa.tile", "tosa.cast"})


class Role(Enum):
    #: A convolution or a matmul.
    PRODUCT = auto()
    #: As a producer, any add that is no bias. As a reader, an add of two activations.
    ADD = auto()
    SOFTMAX = auto()
    ARITHMETIC_WITH_CONSTANT = auto()


class _Stage(Enum):
    """How far past a convolution or matmul a value is, while it still counts as its result."""

    ACCUMULATOR = auto()  # of an integer one, perhaps cast and scaled
    SUM = auto()
    CLAMPED = auto()


class Neighbours:
    """One sweep over a function, after which each question costs what it looks at."""

    def __init__(self, function: Op, qdq: Qdq) -> None:
        ops = walk(function)
        self._chain_ops = {op for chain in qdq.chains() for op in chain.ops}
        # Weights count as constants, so that sharing them first changes no verdict.
        self._constants = constant_values(ops, weight_arguments(function))
        self._origins: dict[Value, Value] = {}
        self._stages: dict[Value, _Stage] = {}
        self._softmaxes: set[Value] = set()
        for op in ops:
            if is_pure(op) and len(op.results) == 1:
                self._visit(op)

    def is_constant(self, value: Value) -> bool:
        """Whether constants alone determine it."""
        return value in self._constants

    def follows(self, value: Value) -> Role | None:
        origin = self._origin(value)
        if origin in self._softmaxes:
            return Role.SOFTMAX
        if origin in self._stages:
            return Role.PRODUCT
        op = self._made_by(origin, "tosa.add")
        return None if op is None or op in self._chain_ops else Role.ADD

    def feeds(self, values: Iterable[Value]) -> set[Role]:
        roles = set()
        pending = [(value, False) for value in values]
        while pending:
            value, prepared = pending.pop()
            for op in users(value):
                name = op.name
                if name in MOVES:
                    pending.append((op.result, prepared))
                elif name in _PRODUCTS:
                    roles.add(Role.PRODUCT)
                elif op in self._chain_ops:
                    continue
                elif name in _PREPARE_OPERANDS and is_float(element_of(op.result)):
                    pending.append((op.result, True))
                elif name in _ARITHMETIC and not prepared:
                    if any(map(self.is_constant, operands(op)[:2])):
                        roles.add(Role.ARITHMETIC_WITH_CONSTANT)
                    elif name == "tosa.add":
                        roles.add(Role.ADD)
        return roles

    def _origin(self, value: Value) -> Value:
        return self._origins.get(value, value)

    def _made_by(self, value: Value, name: str) -> Op | None:
        op = producer(self._origin(value))
        return op if op is not None and op.name == name else None

    def _visit(self, op: Op) -> None:
        name, inputs = op.name, operands(op)
        varying = [each for each in inputs if each not in self._constants]
        if not varying:
            return
        if name in MOVES:
            self._origins[op.result] = self._origin(inputs[0])
        elif name in _PRODUCTS:
            floats = is_float(element_of(op.result))
            self._stages[op.result] = _Stage.SUM if floats else _Stage.ACCUMULATOR
        elif self._is_softmax(op):
            self._softmaxes.add(op.result)
        elif name == "tosa.concat":
            stages = {self._stages.get(self._origin(each)) for each in inputs}
            if stages == {_Stage.ACCUMULATOR}:
                self._stages[op.result] = _Stage.ACCUMULATOR
            elif self._are_groups(inputs):
                self._stages[op.result] = _Stage.SUM
        elif len(varying) == 1 and (stage := self._stages.get(self._origin(varying[0]))):
            next_stage = _next_stage(stage, op)
            if next_stage is not None:
                self._stages[op.result] = next_stage

    def _are_groups(self, parts: list[Value]) -> bool:
        """TOSA has no grouped convolution: it is a concat of convolutions of slices of a value."""
        wholes = set()
        for part in parts:
            convolution = producer(self._origin(part))
            if convolution is None or convolution.name not in CONVOLUTION_OPS:
                return False
            _, group, _ = behind_rearrangements(convolution.operands[0])
            if group is None or group.name != "tosa.slice":
                return False
            wholes.add(self._origin(group.result))
        return len(wholes) == 1

    def _is_softmax(self, op: Op) -> bool:
        if op.name == "tosa.select":
            # Attention may replace the rows that are masked throughout, by any test of its own.
            _, masked, kept = operands(op)
            return self.is_constant(masked) and self._origin(kept) in self._softmaxes
        return op.name == "tosa.mul" and match_softmax(op) is not None


def _next_stage(stage: _Stage, op: Op) -> _Stage | None:
    """The stage after an op whose other operands are constants."""
    floats = is_float(element_of(op.result))
    match op.name:
        case "tosa.clamp" | "tosa.maximum" | "tosa.minimum":
            return _Stage.CLAMPED if floats else stage
        case "tosa.add" if stage is not _Stage.CLAMPED:
            return _Stage.SUM if floats else stage
        case "tosa.mul" if stage is _Stage.ACCUMULATOR:
            return stage
        case "tosa.cast" if floats:
            return stage
    return None
