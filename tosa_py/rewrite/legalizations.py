"""What a legalization rule is, and the registry of them."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from tosa_py.errors import TosaPyError
from tosa_py.ir.handles import Op
from tosa_py.pipeline.plugins import describe_exception, raised_at
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.driver import Pattern
from tosa_py.rewrite.patterns import F, checked_name, checked_ops
from tosa_py.targets import Target
from tosa_py.targets.catalog import GENERIC

#: Below the default, so that a user's rule comes before a built-in one for the same target.
BUILT_IN_PRIORITY = -10
# The modules below tosa_py.passes that register rules. They are imported when rules are asked for.
_BUILT_IN = ("legalize.rules", "ethos_u.forms", "ethos_u.remedies", "cpu.rule")


@dataclass(frozen=True, eq=False)
class Legalization(Pattern):
    """A pattern for some targets."""

    targets: tuple[str, ...]
    priority: int
    when: Callable[[Target], bool] | None

    @property
    def asks_target(self) -> bool:
        """A user's rule may know better, as one that builds a custom op does."""
        return getattr(self.function, "__module__", "").startswith("tosa_py.")

    def applies_to(self, target: Target) -> bool:
        if set(self.targets).isdisjoint(target.lineage):
            return False
        try:
            return self.when is None or bool(self.when(target))
        except Exception as error:
            problem = f"fails for target {target.name}: {describe_exception(error)}"
            raise TosaPyError(
                f"the condition of rule '{self.name}' {problem}", raised_at(error)
            ) from error

    def rank(self, target: Target) -> tuple[int, int]:
        """The lowest goes first."""
        distance = min(at for at, name in enumerate(target.lineage) if name in self.targets)
        return distance, -self.priority


class FinalRule(NamedTuple):
    """A rule that is no pattern, since it spans several ops. It runs after all patterns."""

    name: str
    summary: str
    #: It applies to this target and its descendants.
    target: str
    apply: Callable[[Op, Target, Report], None]


_rules: dict[str, Legalization] = {}
_final_rules: list[FinalRule] = []


def legalization(
    *ops: str,
    target: str | Iterable[str] | None = None,
    name: str | None = None,
    priority: int = 0,
    when: Callable[[Target], bool] | None = None,
) -> Callable[[F], F]:
    """Decorator: register a function from a `Site` to the values that replace the op's results.

    The rule applies to `target` and its descendants; without one, to all. `when` narrows that down
    further, by capability for example. `name` defaults to the function's, with dashes.
    """
    return registrar(_rules, Legalization, ops, target, name, priority, when)


def registrar(
    rules: dict[str, Legalization],
    kind: type[Legalization],
    ops: tuple[str, ...],
    target: str | Iterable[str] | None,
    name: str | None,
    priority: int,
    when: Callable[[Target], bool] | None,
) -> Callable[[F], F]:
    """The decorator that enters a rule into `rules`."""
    roots = checked_ops(ops, kind.__name__.strip("_").lower())
    several = isinstance(target, Iterable) and not isinstance(target, str)
    targets = tuple(target) if several else (GENERIC if target is None else target,)  # type: ignore[arg-type]
    names = tuple(each for each in targets if isinstance(each, str))
    if not names or names != targets:
        raise TosaPyError(f"a rule's target is a name or a list of names, not {target!r}")
    if not isinstance(priority, int):
        raise TosaPyError(f"a rule's priority is a whole number, not {priority!r}")

    def register(function: F) -> F:
        chosen = checked_name(function, name)
        if chosen in rules:
            raise TosaPyError(f"two rules are named '{chosen}'; give one another name=")
        rules[chosen] = kind(chosen, roots, function, names, priority, when)
        return function

    return register


def register_final_rule(rule: FinalRule) -> None:
    _final_rules.append(rule)


@cache
def _load_built_in_rules() -> None:
    for module in _BUILT_IN:
        importlib.import_module(f"tosa_py.passes.{module}")


def all_rules() -> list[Legalization]:
    _load_built_in_rules()
    return sorted(_rules.values(), key=lambda rule: rule.name)


def rules_for(target: Target) -> list[Legalization]:
    return ranked(all_rules(), target)


def ranked(rules: Iterable[Legalization], target: Target) -> list[Legalization]:
    """The rules that apply, in the order in which they are tried: by rank, then by name."""
    found = [rule for rule in rules if rule.applies_to(target)]
    return sorted(found, key=lambda rule: (rule.rank(target), rule.name))


def final_rules(target: Target | None = None) -> list[FinalRule]:
    """Those for a target, or all."""
    _load_built_in_rules()
    return [rule for rule in _final_rules if target is None or rule.target in target.lineage]
