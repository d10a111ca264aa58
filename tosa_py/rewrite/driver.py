"""Apply patterns with MLIR's greedy driver, which keeps the worklist.

A pattern builds in a scratch block, and its ops move into the function only once they are checked.
So one that declines, raises or builds invalid IR leaves nothing behind, and neither does one
that would make an op which the target cannot run out of ops that it can.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir.bindings import ir_of, package_of, submodule
from tosa_py.ir.builder import Builder
from tosa_py.ir.diagnostics import error_at, position_of, verify
from tosa_py.ir.graph import block_ops, erase_dead, operands, producer, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.pipeline.plugins import describe_exception, failure_at
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.keeping_legal import harm
from tosa_py.rewrite.site import FROZEN, Decline, Deferred, Marks, Site, SmallArrays
from tosa_py.targets import Target

# A pattern may rightly meet its own output, as one that halves an exponent does, or carry an op
# through the whole function. So the limit on rewrites of rewrites is this plus the number of ops.
_SPARE_DEPTH = 200


@dataclass(frozen=True, eq=False)
class Pattern:
    name: str
    ops: tuple[str, ...]
    function: Callable[[Site], Any]

    @property
    def asks_target(self) -> bool:
        """Whether it may not turn an op that the target runs into one that it does not."""
        return True

    @property
    def summary(self) -> str:
        """The first paragraph of the function's docstring."""
        return " ".join((self.function.__doc__ or "").strip().partition("\n\n")[0].split())


def apply_patterns(
    root: Op,
    patterns: Sequence[Pattern],
    report: Report,
    target: Target,
    survey: Callable[[], Marks] = dict,
    fast_math: bool = False,
    state: object = None,
) -> bool:
    """Rewrite the ops inside `root` until no pattern applies, and say whether any did.

    For each op, the first pattern that does not decline wins. Dead ops are erased. `survey` runs
    before each sweep over the ops, and finds what no pattern can see from its site. Patterns
    find `state` on their site.
    """
    for pattern in patterns:
        report.count(pattern.name, 0)
    names = [op.name for op in walk(root)] if patterns else []
    if set(names).isdisjoint(name for pattern in patterns for name in pattern.ops):
        return False
    site = partial(Site, target=target, fast_math=fast_math, state=state, arrays=SmallArrays())
    return _Driver(root, patterns, report, site, _SPARE_DEPTH + len(names)).run(survey)


class _Driver:
    def __init__(
        self,
        root: Op,
        patterns: Sequence[Pattern],
        report: Report,
        new_site: Callable[..., Site],
        deepest: int,
    ) -> None:
        self._root, self._report, self._new_site = root, report, new_site
        self._ir, self._rewrite = ir_of(root), submodule(package_of(root), "rewrite")
        self._patterns: dict[str, list[Pattern]] = {}
        for pattern in patterns:
            for name in pattern.ops:
                self._patterns.setdefault(name, []).append(pattern)
        self._scratch = self._ir.Module.create(root.location).body
        #: For the result of a new op, how many rewrites led to it. Each new op writes its entry,
        #: so none reads that of an erased op whose address it took.
        self._depths: dict[Value, int] = {}
        self._deepest = deepest
        #: The patterns that fired in the last levels before that limit.
        self._suspects: dict[str, None] = {}
        self._rewrites = 0
        self._marks: Marks = {}
        #: Why each op of this sweep stays.
        self._remarks: list[Diagnostic] = []
        self._failure: BaseException | None = None
        self._can_raise = False

    def run(self, survey: Callable[[], Marks]) -> bool:
        with self._root.context, self._ir.InsertionPoint(self._scratch), self._safe_interrupts():
            # With no patterns the driver only erases dead ops, which must not count as users.
            self._sweep([])
            before = -1
            while before != self._rewrites:
                before = self._rewrites
                self._remarks.clear()
                self._can_raise = True
                self._marks = survey()
                self._can_raise = False
                self._sweep(list(self._patterns))
        self._report.remarks += self._remarks
        return self._rewrites > 0

    def _sweep(self, names: list[str]) -> None:
        config = self._rewrite.GreedyRewriteConfig()
        # Folding would delete each pair of `quant.qcast` and `quant.dcast`.
        config.enable_folding = config.enable_constant_cse = False
        config.region_simplification_level = self._rewrite.GreedySimplifyRegionLevel.DISABLED
        config.use_top_down_traversal, config.max_iterations = True, 1
        patterns = self._rewrite.RewritePatternSet()
        for name in names:
            patterns.add(name, self._callback)
        frozen = patterns.freeze()
        # This is how the bindings say that the one sweep changed something.
        with suppress(RuntimeError):
            self._rewrite.apply_patterns_and_fold_greedily(self._root, frozen, config)
        if self._failure is not None:
            raise self._failure

    @contextmanager
    def _safe_interrupts(self) -> Iterator[None]:
        """Python raises a Ctrl-C as a callback starts, before any `try`, and so into C++."""

        def interrupt(*_: object) -> None:
            self._failure = KeyboardInterrupt()
            if self._can_raise:
                raise self._failure

        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._failure is not None:
            raise self._failure

    def _callback(self, view: Any, rewriter: Any) -> bool:
        """True if the op stays. An exception waits until MLIR has returned."""
        try:
            try:
                self._can_raise = True
                return self._failure is not None or not self._visit(view.operation, rewriter)
            finally:
                self._can_raise = False
        except BaseException as error:
            self._failure = error
            self._discard()
            return True

    def _visit(self, op: Op, rewriter: Any) -> bool:
        if _key(op) in self._marks.get(FROZEN, ()):
            return False
        location, earlier = op.location, len(self._remarks)
        builder = Builder(self._scratch, location)
        site = self._new_site(op, builder=builder, report=self._report, marks=self._marks)
        with location:
            for pattern in self._patterns[op.name]:
                try:
                    returned = _call(pattern, site)
                except Deferred:
                    self._discard()
                    break
                if returned is not None and not isinstance(returned, Decline):
                    returned = self._replace(pattern, site, returned, rewriter)
                    if returned is None:
                        # No later sweep meets this op, so what was said of it is final.
                        self._report.remarks += self._remarks[earlier:]
                        del self._remarks[earlier:]
                        return True
                if returned is not None and self._report.wants_remarks and str(returned):
                    place = position_of(location if returned.op is None else returned.op.location)
                    message = f"{pattern.name} leaves {op.name}: {returned}"
                    self._remarks.append(Diagnostic("remark", message, place))
                if site.builder.created or len(self._scratch.operations):
                    site.memo.clear()
                self._discard()
                site.builder.created.clear()
                site.others.clear()
        return False

    def _discard(self) -> None:
        if len(self._scratch.operations):
            for new in reversed(block_ops(self._scratch)):
                new.erase()

    def _replace(
        self, pattern: Pattern, site: Site, returned: Any, rewriter: Any
    ) -> Decline | None:
        made = block_ops(self._scratch)
        ends = [0, *(other.built for other in site.others)]
        # The site's own op is first, since what replaces it may be the result of another.
        parts = [(site.op, returned, made[ends[-1] :])]
        for other, start in zip(site.others, ends, strict=False):
            parts.append((other.op, other.value, made[start : other.built]))
        for op, _, own in parts:
            for new in own:
                new.move_before(op)
        try:
            replacements = [(op, _checked(pattern, op, values, own)) for op, values, own in parts]
            if pattern.asks_target and (fault := harm(replacements, made, site.target)):
                raise Decline(f"it would make {fault}")
            self._record_depth(pattern, site.op, made)
        except BaseException as error:
            for new in reversed(made):
                new.erase()
            if isinstance(error, Decline):
                return error.with_traceback(None)
            raise
        replaced = [op for op, _ in replacements]
        sources = [op for op in map(producer, _read_by(replaced)) if op and op not in replaced]
        for op, values in replacements:
            rewriter.replace_op(op, values)
        self._rewrites += 1
        self._report.count(pattern.name)
        # The driver does not hear of ops made in Python, and one sweep for each would take
        # quadratic time. It does queue the producers of an op that it erases.
        fresh = [value for new in reversed(made) for value in results(new)]
        for marked in self._marks.values():
            marked.difference_update(fresh)
        if fresh:
            marker = Builder(made[-1]).create("builtin.unrealized_conversion_cast", fresh, [])
            rewriter.erase_op(marker)
        erase_dead([*sources, *made], rewriter.erase_op)
        return None

    def _record_depth(self, pattern: Pattern, op: Op, made: list[Op]) -> None:
        depth = 1 + self._depths.get(_key(op), 0)
        if depth > self._deepest - _SPARE_DEPTH // 2:
            self._suspects[f"'{pattern.name}'"] = None
        if depth > self._deepest:
            cycle = " -> ".join([*self._suspects, next(iter(self._suspects))])
            raise error_at(op, f"rewriting does not end: rules {cycle} form a cycle")
        self._depths.update((_key(inner), depth) for new in made for inner in walk(new))


def _key(op: Op) -> Any:
    """An op's own hash changes with its operands. One with no result goes by its place."""
    return op.results[0] if len(op.results) else (op.name, str(op.location))


def _call(pattern: Pattern, site: Site) -> Any:
    try:
        return pattern.function(site)
    except Decline as decline:
        return decline.with_traceback(None)
    except (Deferred, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:
        raise failure_at(site.op, f"rule '{pattern.name}' failed on {site.name}", error) from error


def _checked(pattern: Pattern, op: Op, returned: Any, made: list[Op]) -> list[Value]:
    """The values that replace the op's results. MLIR's driver would take wrong ones."""

    def fault(problem: str) -> TosaPyError:
        return error_at(op, f"rule '{pattern.name}' {problem}")

    ir = ir_of(op)
    if isinstance(returned, ir.Operation | ir.OpView):
        returned = returned.results
    several = isinstance(returned, list | tuple | ir.OpResultList)
    values, old = list(returned) if several else [returned], results(op)
    for value in values:
        if not isinstance(value, ir.Value):
            raise fault(f"returned {type(value).__name__}; expected values or a Decline")
    if len(values) != len(old):
        raise fault(f"returned {len(values)} values for the {len(old)} of {op.name}")
    for index, (value, result) in enumerate(zip(values, old, strict=True)):
        if value.type != result.type:
            raise fault(
                f"returned {value.type} for result {index} of {op.name}, which is {result.type}"
            )
    if not set(old).isdisjoint(values + _read_by(made)):
        raise fault(f"uses a result of the {op.name} that it replaces")
    for new in made:
        try:
            verify(new)
        except TosaPyError as error:
            raise fault(f"built an invalid op: {describe_exception(error)}") from None
    return values


def _read_by(ops: list[Op]) -> list[Value]:
    """The values from outside of each op that it or its regions read."""
    read = []
    for op in ops:
        inside = walk(op)
        own = {value for inner in inside[1:] for value in results(inner)}
        read += [value for inner in inside for value in operands(inner) if value not in own]
    return read
