"""`--tosa-legalize`: choose a target's rules, apply them, and report what it still cannot run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import load_dialect
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Op
from tosa_py.legality import SPECIFICATION, obstacles
from tosa_py.legality.conformance import DYNAMIC_SHAPE
from tosa_py.legality.obstacles import FOREIGN
from tosa_py.passes.legalize.narrowing import NARROWINGS, Memo, narrow
from tosa_py.passes.legalize.storage_types import (
    STORAGE_TYPES,
    needs_storage_types,
    use_storage_types,
)
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import JointPass
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.driver import apply_patterns
from tosa_py.rewrite.legalizations import Legalization, all_rules, final_rules, rules_for
from tosa_py.targets import Target, load_target

_MOST_WARNINGS = 20
# One round rewrites, a second takes what narrowing made of that, and a third finds nothing.
_MOST_ROUNDS = 8


@dataclass(frozen=True)
class Legalize(JointPass):
    """Rewrite ops that a target cannot run, or runs slowly, into ones that suit it.

    `--list-targets` shows each target with its rules, and `--load-pass-plugin` adds your own. For
    each op, the rule of the most specific target is tried first, then the one of higher priority;
    if it declines, the next has its turn. What a rule builds is legalized as well. There is one
    statistic for each rule, and a remark for each op that a rule declines.

    A rule that gets around a limit applies to every target with that limit, until the op is legal.
    No built-in rule turns an op that the target runs into one that it does not.

    The built-in rules keep results bit for bit, with three exceptions. A float sum may be added in
    another order, which TOSA allows. A large average may be one step off. And `tosa-1.0` and its
    descendants narrow f64 to f32 and i64 to i32, in function signatures too. Floats then round as
    f32 does, and integers must fit i32 at run time. A constant that does not fit is an error. So is
    an op that would overflow on integers below 32,768, such as a hash, and an offset that leaves an
    f32 no fractions. For these targets, each op that TOSA 1.0 still forbids gets a warning.

    For `x86-avx2` and its descendants, `--tosa-x86-kernels` runs last.
    """

    name = "tosa-legalize"

    target: str = option("generic", "A target's name, or the path of its TOML file.")
    only: tuple[str, ...] = option((), "Apply just these rules.")
    skip: tuple[str, ...] = option((), "Do not apply these rules.")
    warn: bool = option(True, "Warn about the ops that TOSA 1.0 still forbids.")
    fast_math: bool = option(False, "Allow the rules that can turn an infinity into NaN.")
    strict: bool = option(True, "Fail if 64-bit arithmetic is likely to go wrong in 32 bits.")

    _estimated: ClassVar[tuple[str, ...]] = ("i64", "f64")

    def expand(self) -> None:
        """Refuse a wrong name while the pipeline is resolved, before any pass has run."""
        self._selection(load_target(self.target))

    def apply_to_all(self, roots: Sequence[Op], report: Report) -> None:
        target, memo = load_target(self.target), Memo()
        selected = self._selection(target)
        for root in roots:
            self._legalize(root, report, target, selected, memo)

    def _legalize(
        self, root: Op, report: Report, target: Target, selected: list[str], memo: Memo
    ) -> None:
        for name in selected:
            report.count(name, 0)
        rules = [rule for rule in rules_for(target) if rule.name in selected]
        _report_unknown_ops(root, rules, report)
        narrowings = [name for name in selected if name in NARROWINGS]
        strict = self._estimated * self.strict
        narrow(root, narrowings, report, strict, memo)
        if STORAGE_TYPES in selected:
            use_storage_types(root, report)
        remarks_before = len(report.remarks)
        for _ in range(_MOST_ROUNDS):
            # A rule may have built 64-bit ops, and other rules may fit them once they are narrow.
            changed = apply_patterns(root, rules, report, target, fast_math=self.fast_math)
            if not (changed and narrow(root, narrowings, report, strict, memo)):
                break
            del report.remarks[remarks_before:]
        else:
            names = ", ".join(f"'{name}'" for name in selected if report.statistics[name])
            raise TosaPyError(f"legalization does not end: rules among {names} form a cycle")
        if self.warn:
            _report_leftovers(root, target, report)
        for rule in final_rules(target):
            if rule.name in selected:
                rule.apply(root, target, report)

    def _selection(self, target: Target) -> list[str]:
        narrowings = NARROWINGS if target.narrows else ()
        available = [
            *narrowings,
            *[STORAGE_TYPES] * needs_storage_types(target),
            *(rule.name for rule in rules_for(target)),
            *(rule.name for rule in final_rules(target)),
        ]
        known = [*NARROWINGS, STORAGE_TYPES, *(rule.name for rule in final_rules())]
        known += [rule.name for rule in all_rules()]
        for name in self.skip:
            if name not in known:
                raise TosaPyError(f"unknown rule '{name}'; the rules are {', '.join(known)}")
        for name in self.only:
            if name not in available:
                valid = f"its rules are {', '.join(available)}" if available else "it has none"
                raise TosaPyError(f"target {target.name} has no rule '{name}'; {valid}")
        return [
            name for name in available if name in (self.only or known) and name not in self.skip
        ]


def _report_unknown_ops(root: Op, rules: list[Legalization], report: Report) -> None:
    """Most likely a typo. It is no error, as the op may belong to another release of MLIR."""
    load_dialect(root.context, "tosa")
    for rule in rules:
        for name in rule.ops:
            if name.startswith("tosa.") and not root.context.is_registered_operation(name):
                report.note(f"rule '{rule.name}' names {name}, but there is no such op")


def _report_leftovers(root: Op, target: Target, report: Report) -> None:
    """Illegal TOSA is a warning. What the device lacks is a remark: later passes may mend it."""
    if not target.runs.is_restricted:
        return
    illegal, has_dynamic_shapes = 0, False
    for op in walk(root):
        found = list(obstacles(op, target))
        reason = next(
            (each.reason for each in found if each.cause in (FOREIGN, SPECIFICATION)), None
        )
        if reason is None or (reason == DYNAMIC_SHAPE and has_dynamic_shapes):
            for each in [each for each in found if each.cause != SPECIFICATION][:1]:
                report.remark(op, each.describe(f"{op.name} cannot run"))
            continue
        has_dynamic_shapes |= reason == DYNAMIC_SHAPE
        illegal += 1
        say = report.warning if illegal <= _MOST_WARNINGS else report.remark
        way_out = "; --tosa-fix-shapes gives them" * (reason == DYNAMIC_SHAPE)
        say(op, f"{op.name} is still illegal: {reason}{way_out}")
    if illegal > _MOST_WARNINGS:
        report.note(f"{illegal - _MOST_WARNINGS} more ops are still illegal; the remarks name them")
