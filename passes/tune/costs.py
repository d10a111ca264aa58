"""A target's `[costs]`, for patterns that choose between two forms."""

from __future__ import annotations

from tosa_py.rewrite.matching import given, need
from tosa_py.rewrite.site import Site


def cost(site: Site, key: str) -> float:
    """A pattern declines if the target does not state what it depends on."""
    return given(site.target.costs.get(key))


def padded(site: Site, channels: int) -> int:
    """The last axis is processed in whole blocks."""
    block = int(site.target.costs.get("channel-block", 1))
    return -(-channels // block) * block


def need_slow_copies(site: Site) -> None:
    need(cost(site, "copy") > 2 * cost(site, "elementwise"))
