"""Apply rules to ops, and to what they build, one op of the input at a time.

An op is replaced only once its whole replacement is legalized and verified, so a rule that
declines, raises or loops leaves nothing behind.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.diagnostics import error_at, position_of, verify
from tosa_py.ir.graph import block_ops, erase_dead, operands, producer, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.legalize.registry import Decline, Deferred, Rule, Site
from tosa_py.pipeline.plugins import describe_exception, raised_at
from tosa_py.pipeline.report import Report
from tosa_py.targets import Target

# A rule may rightly meet its own output, as one that halves an exponent does, so a cycle shows
# only in the depth. Each level takes two frames of Python's stack.
DEEPEST_REPLACEMENT = 200


class _Replacement(NamedTuple):
    values: list[Value]
    #: The new ops in the block of the replaced one, in order.
    ops: list[Op]


class Rewriter:
    def __init__(self, root: Op, target: Target, rules: Sequence[Rule], report: Report) -> None:
        self._root, self._target, self._report = root, target, report
        self._ir = ir_of(root)
        self._rules: dict[str, list[Rule]] = {}
        for rule in rules:
            for name in rule.ops:
                self._rules.setdefault(name, []).append(rule)
        # Rules build here, which also catches the ops that they make without the builder.
        self._scratch = self._ir.Module.create(root.location)
        # By first result: an op's own hash changes with its operands.
        self._maybe_dead: dict[Value, Op] = {}

    def run(self) -> bool:
        """Whether anything changed."""
        changed = False
        try:
            for op in self._ops_with_rules(self._root):
                replacement = None if op == self._root else self._replacement(op, ())
                if replacement is not None:
                    self._replace(op, replacement)
                    changed = True
        finally:
            erase_dead(self._maybe_dead.values())
            self._maybe_dead.clear()
        return changed

    def _ops_with_rules(self, root: Op) -> list[Op]:
        """Inner ops come first, as replacing an op erases those in its regions."""
        found: list[Op] = []
        advance = self._ir.WalkResult.ADVANCE

        def visit(op: Op) -> Any:
            if op.name in self._rules:
                found.append(op)
            return advance

        if self._rules:
            root.walk(visit, self._ir.WalkOrder.POST_ORDER)
        return found

    def _replacement(self, op: Op, history: tuple[Rule, ...]) -> _Replacement | None:
        """What the first willing rule makes of `op`. `history` has the rules that led to it."""
        rules = self._rules[op.name]
        for index, rule in enumerate(rules):
            for rival in rules[index + 1 : index + 2]:
                if rival.rank(self._target) == rule.rank(self._target):
                    raise error_at(
                        op,
                        f"rules '{rule.name}' and '{rival.name}' tie for {op.name} on target "
                        f"{self._target.name}; give one a higher priority, or skip one",
                    )
            try:
                built = self._attempt(rule, op)
            except Deferred:
                return None
            if built is not None:
                self._report.count(rule.name)
                return self._legalized(op, built, (*history, rule))
        return None

    def _legalized(self, op: Op, built: _Replacement, history: tuple[Rule, ...]) -> _Replacement:
        values, done, waiting = built.values, [], built.ops[::-1]
        try:
            if len(history) > DEEPEST_REPLACEMENT:
                raise error_at(op, f"legalization does not end: {_cycle(history)}")
            while waiting:
                new, whole = waiting[-1], None
                for inner in self._ops_with_rules(new):
                    replacement = self._replacement(inner, history)
                    if replacement is not None and inner != new:
                        self._replace(inner, replacement)
                    else:
                        whole = replacement
                waiting.pop()
                if whole is None:
                    done.append(new)
                    continue
                renamed = dict(zip(results(new), whole.values, strict=True))
                values = [renamed.get(value, value) for value in values]
                self._replace(new, whole)
                done += whole.ops
        except BaseException:
            for new in [*waiting, *reversed(done)]:
                self._erase(new)
            raise
        return _Replacement(values, done)

    def _attempt(self, rule: Rule, op: Op) -> _Replacement | None:
        """One rule's ops, placed before `op`; None if it declines."""
        body = self._scratch.body
        site = Site(op, self._target, Builder(body, op.location))
        try:
            with op.context, op.location, self._ir.InsertionPoint(body):
                returned = rule.function(site)
            if returned is None or isinstance(returned, Decline):
                raise returned or Decline()
        except BaseException as error:
            for new in reversed(block_ops(body)):
                new.erase()
            if isinstance(error, Decline):
                if str(error):
                    self._report.remark(op, f"{rule.name} leaves {op.name}: {error}")
                return None
            if isinstance(error, Deferred | KeyboardInterrupt | MemoryError):
                raise
            raise _failure(rule, op, error) from error
        made = block_ops(body)
        for new in made:
            new.move_before(op)
        try:
            return _Replacement(self._checked(rule, op, returned, made), made)
        except BaseException:
            for new in reversed(made):
                new.erase()
            raise

    def _checked(self, rule: Rule, op: Op, returned: Any, made: list[Op]) -> list[Value]:
        def fault(problem: str) -> TosaPyError:
            return error_at(op, f"rule '{rule.name}' {problem}")

        if isinstance(returned, self._ir.Operation | self._ir.OpView):
            returned = returned.results
        several = isinstance(returned, list | tuple | self._ir.OpResultList)
        values, old = list(returned) if several else [returned], results(op)
        for value in values:
            if not isinstance(value, self._ir.Value):
                raise fault(f"returned {type(value).__name__}; expected values or a Decline")
        if len(values) != len(old):
            raise fault(f"returned {len(values)} values for the {len(old)} of {op.name}")
        for index, (value, result) in enumerate(zip(values, old, strict=True)):
            if value.type != result.type:
                raise fault(
                    f"returned {value.type} for result {index} of {op.name}, which is {result.type}"
                )
        read = [value for new in made for inner in _inside(new) for value in operands(inner)]
        if not set(old).isdisjoint(values + read):
            raise fault(f"uses a result of the {op.name} that it replaces")
        for new in made:
            try:
                verify(new)
            except TosaPyError as error:
                raise fault(f"built an invalid op: {describe_exception(error)}") from None
        return values

    def _replace(self, op: Op, replacement: _Replacement) -> None:
        for old, new in zip(results(op), replacement.values, strict=True):
            old.replace_all_uses_with(new)
        sources = [producer(value) for inner in _inside(op) for value in operands(inner)]
        for each in (*sources, *replacement.ops):
            if each is not None and len(each.results):
                self._maybe_dead[each.results[0]] = each
        self._erase(op)

    def _erase(self, op: Op) -> None:
        for inner in _inside(op):
            if len(inner.results):
                self._maybe_dead.pop(inner.results[0], None)
        op.erase()


def _inside(op: Op) -> list[Op]:
    return walk(op) if len(op.regions) else [op]


def _failure(rule: Rule, op: Op, error: BaseException) -> TosaPyError:
    message = f"rule '{rule.name}' failed on {op.name}: {describe_exception(error)}"
    place = raised_at(error)
    notes = (Diagnostic("note", "raised here", place),) if place else ()
    return TosaPyError([Diagnostic("error", message, position_of(op.location), notes)])


def _cycle(history: tuple[Rule, ...]) -> str:
    """The rules that still fire late in `history`, in the order of their first turn."""
    late = {rule.name for rule in history[len(history) // 2 :]}
    names = list(dict.fromkeys(f"'{rule.name}'" for rule in history if rule.name in late))
    return f"rules {' -> '.join([*names, names[0]])} form a cycle"
