"""Run a float function as if it had Qs and other constants, without changing it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tosa_py.evaluate import Interpreter, Observer
from tosa_py.evaluate.interpreter import Body
from tosa_py.forms.table import CONTRACTIONS
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import producer
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.quantize.grids import Grid
from tosa_py.passes.quantize.labels import logits_of, smooth_source

#: An operand: the result of its op, and its index.
Slot = tuple[Value, int]

# In the time that it takes to write one element, here or on a device.
_PRODUCTS_PER_ELEMENT = 32
_ELEMENTS_PER_OP = 4000


class Changes(NamedTuple):
    grids: Mapping[Value, Grid] = {}
    constants: Mapping[Slot, Array] = {}

    def plus(self, other: Changes) -> Changes:
        return Changes({**self.grids, **other.grids}, {**self.constants, **other.constants})


class Run:
    """One sample's way through the function. It can stop before any op."""

    def __init__(self, body: Body, values: dict[Value, Array], position: int = 0) -> None:
        self._body, self.values, self._position = body, values, position

    def copy(self) -> Run:
        return Run(self._body, dict(self.values), self._position)

    def advance(self, stop: int | None, changes: Changes, observer: Observer | None = None) -> None:
        values, (grids, constants) = self.values, changes
        for step in self._body.steps[self._position : stop]:
            inputs = [values[each] for each in step.operands]
            for index in range(min(len(inputs), 3)) if constants and step.results else ():
                inputs[index] = constants.get((step.results[0], index), inputs[index])
            for value, array in zip(step.results, step.run(inputs, values, observer), strict=True):
                if observer is not None:
                    observer(value, array)
                values[value] = grids[value].rounded(array) if value in grids else array
            for value in step.last_uses:
                values.pop(value, None)
            self._position += 1

    def finish(self, changes: Changes, observer: Observer | None = None) -> list[Array]:
        self.advance(None, changes, observer)
        return [self.values[each] for each in self._body.yielded]


class Simulation:
    """It is valid until the IR changes. `example` shows the sizes of the values."""

    def __init__(self, function: Op, example: Sequence[Array]) -> None:
        self.interpreter = Interpreter(function)
        self._body = self.interpreter.body
        #: The results, with the floats that decide them in place of labels.
        self.smooth = [smooth_source(each) for each in self._body.yielded]
        #: Those, with its input in place of a softmax.
        self.logits = [logits_of(each) for each in self.smooth]
        kept = {*self.smooth, *self.logits}
        for step in self._body.steps:
            step.last_uses[:] = [each for each in step.last_uses if each not in kept]
        #: For each value that an op computes, how many ops come before that one.
        self.positions = {v: at for at, step in enumerate(self._body.steps) for v in step.results}
        self.shapes: dict[Value, tuple[int, ...]] = {}
        self.sizes: dict[Value, int] = {}
        self.run(example, Changes(), self._measure)
        self.interpreter.reset()
        #: Stands for the time of a run. Limits use it, since a clock would make results vary.
        self.work = sum(self.work_of(each) + _ELEMENTS_PER_OP for each in self.positions) + 1

    def _measure(self, value: Value, array: Array) -> None:
        self.shapes[value], self.sizes[value] = array.shape, array.size

    def work_of(self, value: Value) -> int:
        """What it takes to compute a value, in elements."""
        op, size = producer(value), self.sizes[value]
        if op is None or op.name not in CONTRACTIONS or not size:
            return size
        terms = self.sizes[op.operands[1]] // self.shapes[value][-1]
        if op.name == "tosa.matmul":
            terms = self.shapes[op.operands[0]][-1]
        return size + size * terms // _PRODUCTS_PER_ELEMENT

    def start(
        self, inputs: Sequence[Array], changes: Changes, observer: Observer | None = None
    ) -> Run:
        values = self._body.constants | dict(zip(self._body.arguments, inputs, strict=True))
        for value in values if observer is not None else ():
            observer(value, values[value])  # type: ignore[misc]
        for value in filter(changes.grids.__contains__, self._body.arguments):
            values[value] = changes.grids[value].rounded(values[value])
        return Run(self._body, values)

    def run(
        self, inputs: Sequence[Array], changes: Changes, observer: Observer | None = None
    ) -> list[Array]:
        """The results. `observer` sees each value before it is rounded."""
        return self.start(inputs, changes, observer).finish(changes, observer)

    def with_logits(self, inputs: Sequence[Array], changes: Changes) -> list[Array]:
        """The results, and after them the `logits`."""
        run = self.start(inputs, changes)
        return [*run.finish(changes), *(run.values[each] for each in self.logits)]

    def run_each(
        self,
        inputs: Sequence[Array],
        common: Changes,
        each: Sequence[tuple[Value, Callable[[], Changes]]],
    ) -> Iterator[tuple[int, list[Array]]]:
        """The index of each set of changes, and the `smooth` values with it.

        What comes before a set's first change is computed once. A set is made only when it is due,
        and is given as its first changed value and a function that makes it.
        """
        firsts = [self.positions.get(value, -1) for value, _ in each]
        shared = self.start(inputs, common)
        for index in sorted(range(len(each)), key=firsts.__getitem__):
            changes = common.plus(each[index][1]())
            shared.advance(max(firsts[index], 0), common)
            own = self.start(inputs, changes) if firsts[index] < 0 else shared.copy()
            own.finish(changes)
            yield index, [own.values[value] for value in self.smooth]
