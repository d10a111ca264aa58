"""The tuning rules of plugins, which `--tosa-tune` applies before its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tosa_py.rewrite.legalizations import Legalization, ranked, registrar
from tosa_py.rewrite.patterns import F
from tosa_py.targets import Target


class _Tuning(Legalization):
    @property
    def asks_target(self) -> bool:
        """It runs after legalization, so nothing would mend an op that the target cannot run."""
        return True


_rules: dict[str, Legalization] = {}


def tuning(
    *ops: str,
    target: str | Iterable[str] | None = None,
    name: str | None = None,
    priority: int = 0,
    when: Callable[[Target], bool] | None = None,
) -> Callable[[F], F]:
    """Decorator: register a pattern that makes an op faster. The keywords are `legalization`'s."""
    return registrar(_rules, _Tuning, ops, target, name, priority, when)


def tunings_for(target: Target) -> list[Legalization]:
    return ranked(_rules.values(), target)
