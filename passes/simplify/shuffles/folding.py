"""`fold-shuffle`: conv(shuffle(x), w) == conv(x, unshuffle(w)), and shuffle(conv(x, w)) likewise.

It changes many ops at once, so it is no pattern. Ops keep their types and get other operands, which
also leaves each Q and DQ as it is spelled.
"""

from __future__ import annotations

from collections.abc import Iterator

from tosa_py.analysis.constants import constant_values
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import erase_dead, operands, producer, results, users, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import top_level
from tosa_py.ir.types import with_dim
from tosa_py.legality import obstacles
from tosa_py.passes.simplify.shuffles.channels import (
    MOST_CHANNELS,
    Channels,
    plain_shape,
    shuffled_by,
)
from tosa_py.passes.simplify.shuffles.gain import check_gain
from tosa_py.passes.simplify.shuffles.planning import Piece, Plan, Read
from tosa_py.passes.simplify.shuffles.region import Region, is_shuffle
from tosa_py.passes.simplify.shuffles.weights import Weights
from tosa_py.passes.simplify.storage import Store
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.site import Decline
from tosa_py.targets import Target
from tosa_py.targets.costs import Costs

FOLD_SHUFFLE = "fold-shuffle"


class ShuffleFolder:
    def __init__(self, report: Report, target: Target, store: Store, fast_math: bool) -> None:
        self._report, self._target, self._store = report, target, store
        self._fast_math = fast_math
        self._constants: set[Value] = set()
        #: The results of the shuffles that are still to try, by themselves and with others.
        self._untried: dict[Value, None] = {}
        self._untried_together: set[Value] = set()

    def fold_all(self, root: Op) -> bool:
        """True if any shuffle went."""
        self._report.count(FOLD_SHUFFLE, 0)
        ops, has_changed = walk(root), False
        shuffles = [op.result for op in ops if is_shuffle(op)]
        if not shuffles:
            return False
        self._store.count_holders(top_level(root))
        self._constants = constant_values(ops)
        self._untried = dict.fromkeys(
            each for each in shuffles[::-1] if each not in self._constants
        )
        self._untried_together = set(shuffles)
        while self._untried:
            shuffle = producer(self._untried.popitem()[0])
            assert shuffle is not None
            has_changed |= self._fold(shuffle)
        return has_changed

    def _fold(self, shuffle: Op) -> bool:
        reason = ""
        for region in self._regions(shuffle):
            try:
                if region.has_end():
                    self._apply(region, Plan(region))
                    return True
            except Decline as decline:
                reason = str(decline)
            if region.wants_fast_math:
                reason = "the next weights can take it only with fast-math, as it reorders a sum"
        if reason:
            self._report.remark(shuffle, f"{FOLD_SHUFFLE} leaves {shuffle.name}: {reason}")
        return False

    def _regions(self, shuffle: Op) -> Iterator[Region]:
        """First with all the shuffles that it reaches, since each passes its order to the next."""
        channels = _channels_of(shuffle)
        if channels.count_in(shuffle.result) > MOST_CHANNELS:
            return
        for is_alone in (False, True)[shuffle.result not in self._untried_together :]:
            region = Region(
                shuffle, channels, self._constants, fast_math=self._fast_math, is_alone=is_alone
            )
            reached = region.shuffles()
            self._untried_together.difference_update(reached)
            if region.is_regular:
                yield region
            if len(reached) == 1:
                return
            if not (region.has_end() or region.wants_fast_math):
                # No part of this region has weights either.
                for value in reached:
                    self._untried.pop(value, None)
                return

    def _apply(self, region: Region, plan: Plan) -> None:
        check_gain(region, plan, Costs.of(self._target))
        growth = sum(
            _weights(step.op, port, channels).growth(self._store)
            for step, _ in plan.orders
            for port, channels in step.weights.items()
        )
        moves = [op for op in map(producer, region.moves) if op is not None]
        count = len(region.shuffles())
        changed = [*(read.op for read in plan.reads), *(step.op for step, _ in plan.orders)]
        before = [(op, operands(op)) for op in dict.fromkeys(changed)]
        # A limit can be about an op's neighbours.
        near = [*changed, *filter(None, map(producer, region.channels))]
        near = [op for op in dict.fromkeys(near) if op not in moves]
        runs = [op for op in near if not self._fault([op])]
        moves_run = not self._fault(moves)
        editor = _Editor(region)
        try:
            editor.carry_out(plan)
            if fault := self._fault([*runs, *(editor.made if moves_run else [])]):
                raise Decline(f"it would make {fault}")
            self._store.spend(growth)
        except BaseException:
            for op, inputs in before:
                for port, value in enumerate(inputs):
                    op.operands[port] = value
            for op in reversed(editor.made):
                op.erase()
            raise
        self._report.count(FOLD_SHUFFLE, count)
        for op in editor.made:
            if self._constants.issuperset(operands(op)):
                self._constants.add(op.result)
        sources = (producer(value) for _, inputs in before for value in inputs)
        erase_dead([*moves, *filter(None, sources)], self._erase)

    def _fault(self, ops: list[Op]) -> str | None:
        found = (each.describe(op.name) for op in ops for each in obstacles(op, self._target))
        return next(found, None)

    def _erase(self, op: Op) -> None:
        for value in results(op):
            self._constants.discard(value)
            self._untried.pop(value, None)
        op.erase()


def _channels_of(shuffle: Op) -> Channels:
    """The axes that it moves, or the whole axis that a reshape next to it makes them a part of."""
    moved = shuffled_by(shuffle)
    assert moved is not None
    before = producer(shuffle.operands[0])
    near = [op.result for op in users(shuffle.result) if op.name == "tosa.reshape"]
    near += [before.operands[0]] if before is not None and before.name == "tosa.reshape" else []
    for shape in map(plain_shape, near):
        for whole in (Channels.at(shape, axis, axis) for axis in range(len(shape))):
            if not (moved.outer % whole.outer or moved.inner % whole.inner):
                return whole
    return moved


def _weights(op: Op, port: int, channels: Channels) -> Weights:
    weights = Weights.of(op.operands[port], channels)
    assert weights is not None
    return weights


class _Editor:
    def __init__(self, region: Region) -> None:
        self.made: list[Op] = []
        self._channels = region.channels
        self._joined: dict[tuple[Piece, ...], Value] = {}

    def carry_out(self, plan: Plan) -> None:
        for read in plan.reads:
            read.op.operands[read.port] = self._operand(read)
        for step, order in plan.orders:
            for port, channels in step.weights.items():
                weights = _weights(step.op, port, channels)
                step.op.operands[port] = weights.reordered(self._builder(step.op), order)

    def _builder(self, before: Op) -> Builder:
        builder = Builder(before)
        builder.created = self.made
        return builder

    def _operand(self, read: Read) -> Value:
        builder, old = self._builder(read.op), read.op.operands[read.port]
        channels, shape = self._channels[old], plain_shape(old)
        axes = channels.axes_in(shape)
        # The reader's own shape, where it has the channels as one axis, saves reshapes.
        like, axis = (shape, axes[0]) if len(axes) == 1 else (channels.shape_in(old), 1)

        def shaped(value: Value) -> Value:
            return builder.reshape(value, with_dim(like, axis, channels.count_in(value)))

        def joined(*pieces: Piece) -> Value:
            tensor, start, length = pieces[0]
            if len(pieces) == 1 and length == channels.count_in(tensor):
                return tensor
            if pieces not in self._joined:
                self._joined[pieces] = (
                    builder.concat([shaped(joined(each)) for each in pieces], axis)
                    if len(pieces) > 1
                    else builder.slice_axis(shaped(tensor), axis, start, length)
                )
            return self._joined[pieces]

        return builder.reshape(joined(*read.pieces), shape)
