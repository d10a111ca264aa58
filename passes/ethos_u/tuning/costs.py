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


def need_costs(site: Site) -> None:
    """For a rewrite that helps on any device with elementwise and copy units, however fast."""
    need(cost(site, "copy") and cost(site, "elementwise"))


def has_slow_copies(site: Site) -> bool:
    """Whether an add of zero is the faster way to copy."""
    return cost(site, "copy") > 2 * cost(site, "elementwise")


def spills(site: Site, size: int) -> bool:
    """Whether the device has fast memory, and an op on this many bytes must work outside it."""
    return "fast-memory" in site.target.costs and not fits_twice(site, size)


def fits_twice(site: Site, size: int) -> bool:
    """Whether an op's input and result of this many bytes each can stay in fast memory."""
    return 2 * size <= site.target.costs.get("fast-memory", 0)
