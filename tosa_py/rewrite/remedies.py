"""Rules that get around a limit, for whichever target has it.

A remedy names the causes that it removes: facts of `targets/limits.py`, an element type, or a
missing op. It sees only ops that are stuck for such a cause. What it builds is kept only if each
new op runs, or has a remedy in turn, so an op that cannot be mended stays as the user wrote it.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.ir.graph import block_ops, operands, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import bit_width, element_of, element_type_of, is_tensor, static_shape_of
from tosa_py.legality import MISSING_OP, SPECIFICATION, Obstacle, obstacles
from tosa_py.pipeline.options import did_you_mean
from tosa_py.rewrite.keeping_legal import needed_for
from tosa_py.rewrite.legalizations import BUILT_IN_PRIORITY, legalization
from tosa_py.rewrite.matching import feeds_only_a_rescale, ranked_shape
from tosa_py.rewrite.patterns import checked_ops
from tosa_py.rewrite.site import Decline, Site
from tosa_py.targets import Target
from tosa_py.targets.limits import ELEMENT, FACTS, PLAIN_FACT

_RESCALE = "tosa.rescale"
#: Op name -> the causes that some remedy removes.
_CAUSES: dict[str, set[str]] = {}


@dataclass(frozen=True)
class Stuck:
    """Why the op does not run, and the rescale that the remedy takes along, if any."""

    obstacle: Obstacle
    rescale: Site | None = None

    def most(self, fact: str) -> float:
        """The upper bound that the broken limit puts on a fact; infinity if it puts none."""
        return self.obstacle.most(fact)

    def rescaled(self, total: Value, repeats: int = 1) -> Value:
        """`total` through that rescale. Its channels are the op's own, `repeats` times over."""
        site = self.rescale
        if site is None:
            return total
        _, *factors, before, after = site.operands
        if repeats > 1 and site.attribute("per_channel"):
            factors = [
                site.builder.constant(
                    np.tile(site.require_constant(each), repeats), element_of(each)
                )
                for each in factors
            ]
        if element_of(before) != element_of(total):  # i32 in the place of i48
            before = site.builder.constant([0], element_of(total))
        type_ = site.builder.tensor(ranked_shape(total), element_type_of(site.result))
        return site.clone([total, *factors, before, after], type_)


Remedy = Callable[[Site, Stuck], Value | None]


def remedy(
    *ops: str,
    around: str | Iterable[str],
    with_rescale: bool = False,
    priority: int = 0,
    target: str | Iterable[str] | None = None,
    name: str | None = None,
) -> Callable[[Remedy], Remedy]:
    """Decorator: register a function that replaces a stuck op with static shapes.

    `around` names the facts or element types that it gets around, or `"op"` for a missing op.
    `with_rescale` also replaces a rescale that is the op's only reader. TOSA cannot move i48, and
    an NPU fuses a rescale with its convolution, so it must come before any data movement.
    """
    checked_ops(ops, "remedy")
    causes = _checked_causes(around)

    def register(function: Remedy) -> Remedy:
        @functools.wraps(function)
        def rule(site: Site) -> Value | None:
            rescale = None
            source = site.producer(site.operands[0], *ops) if site.name == _RESCALE else None
            if with_rescale and source is not None and feeds_only_a_rescale(source.op):
                if _obstacle(source.op, site.target, causes):
                    site, rescale = source, site
            elif with_rescale and site.name != _RESCALE and feeds_only_a_rescale(site.op):
                return None
            obstacle = _obstacle(site.op, site.target, causes) if site.name in ops else None
            value = obstacle and function(site, Stuck(obstacle, rescale))
            if isinstance(value, site.builder.ir.Value):
                _require_progress(site, value)
            return value

        roots = dict.fromkeys((*ops, _RESCALE) if with_rescale else ops)
        when = functools.partial(is_restricted, ops=ops, causes=causes)
        is_built_in = rule.__module__.startswith("tosa_py.")
        rank = priority + BUILT_IN_PRIORITY * is_built_in
        legalization(*roots, target=target, name=name, priority=rank, when=when)(rule)
        for op in ops:
            _CAUSES.setdefault(op, set()).update(causes)
        return function

    return register


def _checked_causes(around: Any) -> tuple[str, ...]:
    """A remedy for a misspelt cause would never apply."""
    several = isinstance(around, Iterable) and not isinstance(around, str)
    causes = tuple(map(str, around if several else (around,)))
    for cause in causes or ("",):
        is_named = cause in (*FACTS, MISSING_OP, SPECIFICATION)
        if not (is_named or PLAIN_FACT.fullmatch(cause) or re.fullmatch(ELEMENT, cause)):
            raise TosaPyError(
                f"a remedy gets around a fact, an element type or \"op\", not '{cause}'"
                + did_you_mean(cause, FACTS)
            )
    return causes


def is_restricted(target: Target, ops: tuple[str, ...], causes: tuple[str, ...]) -> bool:
    """Whether one of the ops can be stuck on this target for one of the causes."""
    runs = target.runs
    possible = {each.fact for op in ops for limit in runs.limits_on(op) for each in limit.require}
    if any(each.partition(":")[0] in ops for each in runs.unsupported_ops):
        possible.add(MISSING_OP)
    if runs.specification:
        possible.add(SPECIFICATION)
    if runs.element_types is not None:
        possible.update(set(filter(bit_width, causes)).difference(runs.element_types))
    return not possible.isdisjoint(causes)


def runs(site: Site, value: Value) -> bool:
    """Whether the target runs the op that defines a new value. Unused, that op is erased."""
    source = site.producer(value)
    return source is not None and not any(obstacles(source.op, site.target))


def _obstacle(op: Op, target: Target, around: tuple[str, ...] | set[str]) -> Obstacle | None:
    found = None
    for obstacle in obstacles(op, target, around):
        if obstacle.cause in around:
            found = found or obstacle
        elif bit_width(obstacle.cause):  # no remedy for something else supplies an element type
            return None
    tensors = filter(is_tensor, (*operands(op), *results(op)))
    return found if found and all(map(_is_plain, tensors)) else None


def _is_plain(value: Value) -> bool:
    shape = static_shape_of(value)
    return shape is not None and 0 not in shape and element_of(value)[0] not in "!s"


def _require_progress(site: Site, value: Value) -> None:
    source = site.producer(value)
    if source is None or source.op.block == site.op.block or not site.builder.created:
        return
    for op in needed_for([value], block_ops(site.builder.created[0].block)):
        settled = [each for each in obstacles(op, site.target) if not each.is_unsettled]
        if settled and not _obstacle(op, site.target, _CAUSES.get(op.name, set())):
            raise Decline(f"it would need {settled[0].describe(op.name)}")
