"""Follow the shapes of its arguments through a function. This changes nothing.

A tensor's shape is what its op's rule gives, together with what its type says. Of an op without a
rule, only the type is known. Where two paths meet, a size is known if it is the same on both.
If the sizes decide a branch, only the path that they take counts.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tosa_py.errors import TosaPyError
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import constant_array, constant_shape
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import block_ops, blocks, operands, producer, results
from tosa_py.ir.handles import Block, Op, Value
from tosa_py.ir.shapes.arithmetic import ARITHMETIC, MEASURES
from tosa_py.ir.shapes.rules import RULES, TOO_SMALL
from tosa_py.ir.shapes.sizes import (
    OPEN,
    MisfitError,
    Sizes,
    as_sizes,
    common_sizes,
    declared_sizes,
    either,
    key_of,
    refuse,
    spelled,
)
from tosa_py.ir.signature import returns
from tosa_py.ir.types import DYNAMIC, Shape, element_of, integer_range, is_tensor

#: None stands for an unranked tensor, or for what is no tensor.
Shapes = Sequence[Sizes | None]
#: The shapes of the results of an op that runs other code, given those of its operands.
Follower = Callable[[Op, Shapes], Shapes | None]

# A longer vector is data, and no shape.
_MOST_NUMBERS = 64
_MOST_ELEMENTS = 2**56
_INTEGERS = ("index", "i1", "i8", "i16", "i32", "i64")
_BRANCHES = ("tosa.cond_if", "scf.if")
_SUMS = ("tosa.add_shape", "tosa.sub_shape")
_RESTS = ("tosa.reshape", "tosa.slice", "tosa.tile")


class Inference:
    """Raises `TosaPyError` at the first op that cannot take its operands.

    With `only_certain`, it does not for an op that may never run, in a branch or a loop.
    """

    def __init__(
        self,
        function: Op,
        given: Shapes,
        follow: Follower = lambda *_: None,
        *,
        only_certain: bool = False,
    ) -> None:
        self._follow, self._only_certain = follow, only_certain
        #: The block that each decided branch takes. Nothing is known of its other block.
        self.taken: dict[Op, Block] = {}
        self._shapes: dict[Value, Sizes | None] = {}
        self._numbers: dict[Value, Sizes | None] = {}
        entry, *others = blocks(function)
        self._enter(function, entry, given)
        for block in others:
            self._enter(function, block, ())
        exits = returns(function)
        #: None if the function has several returns, whose types must stay alike.
        self.results = self.shapes_of(operands(exits[0])) if len(exits) == 1 else None

    def shape(self, value: Value) -> Sizes | None:
        return self._shapes[value] if value in self._shapes else declared_sizes(value)

    def shapes_of(self, values: Sequence[Value]) -> Shapes:
        return list(map(self.shape, values))

    def numbers(self, value: Value) -> Sizes | None:
        """What a shape, an integer or a short vector of integers holds; None for anything else."""
        if (found := self._numbers.get(value)) is not None:
            return found
        if (length := self._length(value)) is None:
            return None
        return _constant_numbers(value) or (OPEN,) * length

    def _length(self, value: Value) -> int | None:
        element = element_of(value)
        if element.startswith("!tosa.shape<"):
            return int(element[len("!tosa.shape<") : -1])
        if not is_tensor(value):
            return 1 if str(value.type) in _INTEGERS else None
        shape = self.shape(value)
        if element not in _INTEGERS or shape is None or len(shape) > 1:
            return None
        return math.prod(shape) if math.prod(shape) <= _MOST_NUMBERS else None

    def _enter(self, owner: Op, block: Block, given: Shapes) -> Shapes:
        """The shapes that the block yields."""
        try:
            for argument, shape in zip(block.arguments, given, strict=False):
                self._learn(argument, shape, "an argument of shape")
        except MisfitError as error:
            raise error_at(owner, str(error)) from None
        ops = block_ops(block)
        for op in ops:
            try:
                self._visit(op)
            except MisfitError as error:
                raise self._misfit(op, str(error)) from None
            # A rank that is wrong fails to unpack.
            except (ValueError, IndexError, StopIteration):
                raise self._misfit(op, "a rank is wrong") from None
            except OverflowError:
                raise self._misfit(op, "a size is too large") from None
        return self.shapes_of(operands(ops[-1])) if ops else ()

    def _misfit(self, op: Op, reason: str) -> TosaPyError:
        shapes = [spelled(each) for each in self.shapes_of(operands(op)) if each is not None]
        what = f"operands of shape {', '.join(shapes)}" if shapes else "these sizes"
        return error_at(op, f"{op.name} cannot take {what}: {reason}")

    def _learn(self, value: Value, shape: Sizes | None, what: str = "its result") -> None:
        declared = declared_sizes(value)
        if shape is not None and declared is not None:
            shape = common_sizes(f"{what} {spelled(shape)} is no {value.type}", shape, declared)
        if shape is not None:
            count = math.prod(size for size in shape if size > 0)
            refuse(count > _MOST_ELEMENTS, f"{what} {spelled(shape)} is too large")
        self._shapes[value] = declared if shape is None else shape

    def _visit(self, op: Op) -> None:
        name, inputs = op.name, operands(op)
        if name == "cf.assert":
            refuse(self.numbers(inputs[0]) == (0,), scalar_attr(op, "msg"))
        try:
            found = self._result_shapes(op, inputs)
        except TosaPyError:
            if not self._only_certain or not blocks(op) or op in self.taken:
                raise
            found = None
        for index, value in enumerate(results(op)):
            self._learn(value, None if found is None else found[index])
        if name in MEASURES or name in ARITHMETIC:
            self._numbers[op.result] = self._computed(op, inputs)

    def _result_shapes(self, op: Op, inputs: list[Value]) -> Shapes | None:
        if op.name in RULES:
            return self._by_rule(op, inputs)
        if op.name in _BRANCHES and len(blocks(op)) == 2:
            return self._branch(op, inputs[0], self.shapes_of(inputs[1:]))
        if op.name in ("tosa.while_loop", "scf.while", "scf.for"):
            return self._loop(op, self.shapes_of(inputs))
        for block in blocks(op):
            self._enter(op, block, ())
        return self._follow(op, self.shapes_of(inputs))

    def _by_rule(self, op: Op, inputs: list[Value]) -> Shapes | None:
        given = [self.shape(x) if is_tensor(x) else self.numbers(x) or () for x in inputs]
        if op.name == "tensor.reshape":
            given[1] = self.numbers(inputs[1])
        if None in given or not is_tensor(op.results[0]):
            return None
        refuse(op.name in _RESTS and self._comes_to_minus_one(inputs[-1]), TOO_SMALL)
        shape = tuple(RULES[op.name](op, *given))
        refuse(any(size < 0 for size in shape), TOO_SMALL)
        refuse(0 in shape and 0 not in (declared_sizes(op.results[0]) or ()), TOO_SMALL)
        return [shape] * len(op.results)

    def _comes_to_minus_one(self, sizes: Value) -> bool:
        """A -1 that is written stands for the rest, but `length - 3` never means that."""
        pending, seen = [sizes], set()
        while pending:
            op = producer(value := pending.pop())
            if op is not None and value not in seen and DYNAMIC in (self.numbers(value) or ()):
                if op.name in _SUMS:
                    return True
                seen.add(value)
                pending += operands(op) if op.name == "tosa.concat_shape" else []
        return False

    def _branch(self, op: Op, condition: Value, given: Shapes) -> Shapes:
        # An earlier round of a loop may have decided it.
        self.taken.pop(op, None)
        self._numbers.update(dict.fromkeys(results(op)))
        holds = self.numbers(condition)
        if holds in ((0,), (1,)):
            block = self.taken[op] = blocks(op)[holds == (0,)]
            shapes = self._enter(op, block, given)
            yielded = map(self.numbers, operands(block_ops(block)[-1]))
            self._numbers.update(zip(results(op), yielded, strict=True))
            return shapes
        then, otherwise = (self._enter(op, block, given) for block in blocks(op))
        return [either(*each) for each in zip(then, otherwise, strict=True)]

    def _loop(self, op: Op, given: Shapes) -> Shapes:
        first, body = blocks(op)[0], blocks(op)[-1]
        if op.name == "scf.for":
            # Its body takes the counter first.
            given = [None, *given[3:]]

        def one_round(carried: Shapes) -> Shapes:
            if op.name == "scf.for":
                return [None, *self._enter(op, body, carried)]
            passed_on = self._enter(op, first, carried)[1:]
            return self._enter(op, body, passed_on if op.name == "scf.while" else carried)

        # What an earlier round of an outer loop opened stays open, or nested loops take forever.
        seen = [self._shapes.get(x, new) for x, new in zip(first.arguments, given, strict=True)]
        carried = [either(*each) for each in zip(given, seen, strict=True)]
        while True:
            widened = [either(*each) for each in zip(carried, one_round(carried), strict=True)]
            if key_of(widened) == key_of(carried):
                break
            carried = widened
        if op.name == "scf.while":
            return self.shapes_of(list(body.arguments))
        return carried[1:] if op.name == "scf.for" else carried

    def _computed(self, op: Op, inputs: list[Value]) -> Sizes | None:
        result, element = op.result, element_of(op.result)
        # A size that became a float is only ever stored.
        is_stored = op.name in ("arith.sitofp", "arith.uitofp", "tensor.from_elements")
        length = self._length(result)
        if length is None and not (is_stored and element in ("f16", "f32", "f64")):
            return None
        if op.name in MEASURES:
            given = [self.shape(inputs[0]), *map(self.numbers, inputs[1:])]
        elif is_stored or all(self._length(each) is not None for each in inputs):
            given = list(map(self.numbers, inputs))
        else:
            return None
        if None in given:
            return None
        found = tuple((MEASURES.get(op.name) or ARITHMETIC[op.name])(op, *given))
        low, high = (0, 1) if element == "i1" else integer_range(element) or (-(2**63), 2**63 - 1)
        if length not in (None, len(found)):
            return None
        return tuple(number if low <= number <= high else OPEN for number in found)

    def settle(self, value: Value, shape: Shape | None) -> None:
        """Take this for the value's shape, whatever was inferred."""
        self._shapes[value] = None if shape is None else as_sizes(shape)


def _constant_numbers(value: Value) -> Sizes | None:
    op = producer(value)
    if op is not None and op.name in ("arith.constant", "index.constant") and not is_tensor(value):
        return (int(scalar_attr(op, "value")),)
    if (array := constant_array(value)) is not None:
        return tuple(map(int, array.ravel().tolist()))
    return constant_shape(value)
