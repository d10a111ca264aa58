"""A target, with all that it inherits resolved."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tosa_py.errors import Position, TosaPyError
from tosa_py.targets.description import CAPABILITIES, CUSTOM_PREFIX, Description
from tosa_py.targets.limits import Limit


class Answer(NamedTuple):
    """A capability's value, None if it is unknown, and how that was found out."""

    value: Any
    reason: str


@dataclass(frozen=True)
class Legality:
    """What a target can run. None stands for no restriction."""

    specification: str | None = None
    dialects: tuple[str, ...] | None = None
    element_types: tuple[str, ...] | None = None
    #: Each is an op's name, perhaps with `:` and the element type of its first operand.
    unsupported_ops: frozenset[str] = frozenset()
    limits: tuple[Limit, ...] = ()
    #: Whether it runs these although its specification has none.
    dynamic_shapes: bool = False

    @cached_property
    def is_restricted(self) -> bool:
        return self != Legality()

    @property
    def has_floats(self) -> bool:
        return self.element_types is None or any("f" in name for name in self.element_types)

    def limits_on(self, name: str) -> list[Limit]:
        return [limit for limit in self.limits if not limit.ops or name in limit.ops]


@dataclass(frozen=True, eq=False)
class Target:
    """A device, or a family of them. A rule finds it in `Site.target`."""

    name: str
    #: Its own name, then its parent's, and so on to `generic`.
    lineage: tuple[str, ...]
    #: `cpu`, `npu`, `gpu` or `generic`.
    device: str
    summary: str = field(repr=False)
    runs: Legality = field(repr=False)
    _capabilities: Mapping[str, Answer | Callable[[], Answer]] = field(repr=False)
    #: Its own description, then its parent's, and so on.
    _descriptions: tuple[Description, ...] = field(default=(), repr=False)
    #: What ops cost on it, by the keys of `[costs]`. Empty if that is not known.
    costs: Mapping[str, float] = field(default_factory=dict, repr=False)

    @property
    def narrows(self) -> bool:
        """Whether `--tosa-legalize` makes f32 of f64, and i32 of i64."""
        return "tosa-1.0" in self.lineage

    def capability(self, key: str) -> Answer:
        """What the target's description says, or the machine if the description defers to it."""
        if key not in CAPABILITIES and not key.startswith(CUSTOM_PREFIX):
            raise TosaPyError(
                f"unknown capability '{key}'; the capabilities are {', '.join(CAPABILITIES)} "
                f"and your own, whose names start with '{CUSTOM_PREFIX}'"
            )
        answer = self._capabilities.get(key, Answer(None, f"target {self.name} does not say"))
        return answer() if callable(answer) else answer


def derive(
    description: Description, parent: Target | None, queries: Mapping[str, Callable[[], Answer]]
) -> Target:
    """The described target. `queries` answer the capabilities that only the machine knows."""
    name, own = description.name, description.runs
    inherited = parent.runs if parent else Legality()
    stated = {
        key: Answer(None if value == "unknown" else value, f"stated by target {name}")
        for key, value in description.capabilities.items()
    }
    supported = own.get("supported-ops", ())
    still_unsupported = frozenset(
        op
        for op in inherited.unsupported_ops
        if op not in supported and op.partition(":")[0] not in supported
    )
    limits: dict[str, Limit | None] = {limit.name: limit for limit in inherited.limits}
    for key, limit in description.limits.items():
        if limit is None and key not in limits:
            known = f"its limits are {', '.join(limits)}" if limits else "it has none"
            message = f"the parent has no limit '{key}' to lift; {known}"
            raise TosaPyError(message, description.position)
        limits[key] = limit
    return Target(
        name,
        (name, *(parent.lineage if parent else ())),
        description.device or (parent.device if parent else "generic"),
        description.summary,
        Legality(
            own.get("specification", inherited.specification),
            own.get("dialects", inherited.dialects),
            own.get("element-types", inherited.element_types),
            still_unsupported.union(own.get("unsupported-ops", ())),
            tuple(filter(None, limits.values())),
            own.get("dynamic-shapes", inherited.dynamic_shapes),
        ),
        {**(parent._capabilities if parent else {}), **stated, **queries},
        (description, *(parent._descriptions if parent else ())),
        {**(parent.costs if parent else {}), **description.costs},
    )


def files_of(target: Target) -> list[Path]:
    """The files that the target and its ancestors were read from."""
    return [each.file for each in target._descriptions if each.file]


def listed_attributes(target: Target) -> list[tuple[str, tuple[str, ...], str, Position | None]]:
    """Each attribute that a limit names, with the limit's ops, its key and its file."""
    return [
        (condition.fact.removeprefix("attribute."), limit.ops, f"limits.{name}", each.position)
        for each in target._descriptions
        for name, limit in each.limits.items()
        if limit
        for condition in limit.conditions
        if condition.fact.startswith("attribute.")
    ]


def listed_ops(target: Target) -> list[tuple[str, str, Position | None]]:
    """Each op that the target or an ancestor names, with its key and its file."""
    found = []
    for each in target._descriptions:
        lists = {f"runs.{k}": each.runs.get(k, ()) for k in ("supported-ops", "unsupported-ops")}
        lists |= {f"limits.{key}": limit.named_ops for key, limit in each.limits.items() if limit}
        found += [(op.partition(":")[0], key, each.position) for key in lists for op in lists[key]]
    return found
