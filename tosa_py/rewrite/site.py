"""What a pattern sees of an op, and how it matches the ops around it.

A method that starts with `require`, and `match`, declines where the others return None. No value is
kept from one op to the next, since a new value can take an erased one's place.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tosa_py.analysis.constants import folded_constant, stored_constant
from tosa_py.ir.attributes import attributes_of, enum_attr, ints_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, constant_shape, data_attribute, distinct, read_array
from tosa_py.ir.graph import has_one_use, operands, producer, results, users
from tosa_py.ir.handles import Attribute, Op, Type, Value
from tosa_py.ir.types import Shape, element_of, is_float, shape_of, static_shape_of
from tosa_py.pipeline.report import Report
from tosa_py.targets import Target

#: Sets of values, by name. The driver takes a value out of them when a new one takes its place.
Marks = dict[str, set[Value]]
#: The mark of values whose ops no pattern rewrites, and `Site.producer` does not find.
FROZEN = "frozen"
_MOST_KEPT_ELEMENTS = 4096


class Decline(Exception):
    """Raise or return this, with the reason, to leave the op to the next pattern.

    `op` is the op at fault, if that is another one. The remark then points at it.
    """

    def __init__(self, *reason: object, op: Op | None = None) -> None:
        super().__init__(*reason)
        self.op = op


class Deferred(Exception):
    """The pattern will take this op together with its user, so no other pattern may have it."""


class SmallArrays(dict[Attribute, Array | None]):
    """An attribute never changes or dies, so unlike a value it can be a key for a whole run."""

    def __missing__(self, data: Attribute) -> Array | None:
        numbers = read_array(data)
        if numbers is not None and distinct(numbers).size <= _MOST_KEPT_ELEMENTS:
            numbers.flags.writeable = False
            self[data] = numbers
        return numbers


class Replacement(NamedTuple):
    op: Op
    value: Value
    #: How many ops the pattern had built by then.
    built: int


@dataclass(frozen=True)
class Site:
    """One op, to read and not to change, and a builder for its replacement."""

    op: Op
    target: Target
    builder: Builder
    #: That of the running pass.
    report: Report
    marks: Marks = field(default_factory=dict)
    #: What `also_replace` was given.
    others: list[Replacement] = field(default_factory=list)
    #: What has been worked out for this op's patterns. The driver empties it when the IR changes.
    memo: dict[object, Any] = field(default_factory=dict)
    #: Whether the pass lets floats be taken as finite.
    fast_math: bool = False
    #: What the running pass gave the driver for its own patterns.
    state: Any = None
    arrays: SmallArrays = field(default_factory=SmallArrays)

    @property
    def name(self) -> str:
        return self.op.name

    @property
    def options(self) -> Any:
        """The running pass, if `as_pass` made it. Its attributes are its options."""
        return self.state

    @property
    def operands(self) -> list[Value]:
        """As earlier rewrites have left them."""
        return operands(self.op)

    @property
    def result(self) -> Value:
        """The result of an op that has one."""
        return self.op.result

    @property
    def operand_types(self) -> list[Type]:
        return [value.type for value in operands(self.op)]

    @property
    def result_types(self) -> list[Type]:
        return [value.type for value in results(self.op)]

    @property
    def attributes(self) -> dict[str, Attribute]:
        """MLIR's attributes, which a builder takes as they are."""
        return attributes_of(self.op)

    def attribute(self, name: str, default: Any = None) -> Any:
        """A number, string or type; a tuple for an array; the name of an enum's case."""
        attribute = self.op.attributes.get(name)
        if attribute is None:
            return default
        kind = type(attribute).__name__
        if kind.startswith("Dense") and kind.endswith("ArrayAttr"):
            return ints_attr(self.op, name)
        if kind == "Attribute" and str(attribute).startswith("#tosa."):
            return enum_attr(self.op, name)
        return getattr(attribute, "value", attribute)

    def shape(self, value: Value) -> Shape | None:
        """The dims, with -1 for `?`; None if the value is unranked."""
        return shape_of(value)

    def element(self, value: Value) -> str:
        """The name of the element type, such as `f32`."""
        return element_of(value)

    def constant(self, value: Value) -> Array | None:
        """The read-only elements of a constant or a shape, also behind data movement."""
        if value not in self.memo:
            self.memo[value] = self._read_constant(value)
        return self.memo[value]

    def _read_constant(self, value: Value) -> Array | None:
        op = producer(value)
        if op is not None and (data := data_attribute(op)) is not None:
            return self.arrays[data]
        sizes = constant_shape(value)
        return stored_constant(value) if sizes is None else np.array(sizes, np.int64)

    def evaluate(self, value: Value) -> Array | None:
        """The elements of any value that a few ops compute from constants, a dequantize too."""
        return folded_constant(value)

    def splat(self, value: Value) -> Any:
        """The number in a constant whose elements are all equal; None for any other value."""
        numbers = self.constant(value)
        if numbers is None or not numbers.size:
            return None
        stored = distinct(numbers)
        first = stored.flat[0]
        # The last element tells most weights apart without reading them all.
        return first.item() if stored.flat[-1] == first and (stored == first).all() else None

    def at(self, op: Op) -> Site:
        """A site for reading another op. It shares this one's builder."""
        shared = self.target, self.builder, self.report, self.marks, self.others, self.memo
        return Site(op, *shared, self.fast_math, self.state, self.arrays)

    def producer(self, value: Value, *names: str) -> Site | None:
        """The op that defines `value`, if it has one of `names`, or if none are given."""
        op = producer(value)
        if op is None or (names and op.name not in names) or self.is_marked(value, FROZEN):
            return None
        return self.at(op)

    def is_marked(self, value: Value, mark: str) -> bool:
        return value in self.marks.get(mark, ())

    def users(self, value: Value) -> list[Site]:
        """Each op that reads `value`, once. Dead ops are gone before a pattern runs."""
        return [self.at(op) for op in users(value)]

    def has_one_use(self, value: Value) -> bool:
        return has_one_use(value)

    def match(self, value: Value, *names: str, one_use: bool = False) -> Site:
        """As `producer`, or decline. With `one_use`, nothing else may read `value`."""
        found = self.producer(value, *names)
        if found is None:
            raise Decline(f"its operand does not come from {' or '.join(names) or 'an op'}")
        if one_use and not self.has_one_use(value):
            raise Decline(f"other ops read the {found.name} too")
        return found

    def require(self, condition: object, reason: str) -> None:
        if not condition:
            raise Decline(reason)

    def require_constant(self, value: Value, what: str = "an operand") -> Array:
        numbers = self.constant(value)
        if numbers is None:
            raise Decline(f"{what} is not a constant with data")
        return numbers

    def require_static_shape(self, value: Value) -> Shape:
        shape = static_shape_of(value)
        if shape is None:
            raise Decline(f"{value.type} has no static shape")
        return shape

    def require_finite(self, value: Value) -> None:
        """For a rewrite that multiplies more of `value` by 0 than the op does."""
        if is_float(element_of(value)) and not self.fast_math:
            # It brings the evaluator, which would slow the start of every pass.
            from tosa_py.analysis.ranges import value_range

            reason = "it could turn an infinity into NaN, which only fast-math allows"
            self.require(value_range(value).is_finite, reason)

    def require_constant_operand(self) -> tuple[Value, Array]:
        """Of a commutative op's two inputs, the other one and the constant's elements."""
        left, right = self.operands[:2]
        numbers = self.constant(right)
        if numbers is None:
            return right, self.require_constant(left)
        return left, numbers

    def also_replace(self, other: Site, value: Value) -> None:
        """If the pattern succeeds, replace another op's result too, with a new value.

        The ops built since the last such call go before that op.
        """
        self.others.append(Replacement(other.op, value, len(self.builder.created)))

    def clone(
        self, operands: Sequence[Value], type_: Type | None = None, /, **changes: Any
    ) -> Value:
        """The result of an op like this one, with these operands and changed attributes."""
        type_ = self.result.type if type_ is None else type_
        return self.builder.op(self.name, operands, type_, **{**self.attributes, **changes})
