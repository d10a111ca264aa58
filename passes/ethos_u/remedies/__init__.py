"""Rewrites that get around Vela's limits, for any target that states such a limit.

Each module registers its own as it is imported.
"""

from tosa_py.passes.ethos_u.remedies import (
    arithmetic,
    axes,
    bytewise,
    sampling,
    separation,
    windows,
)

__all__ = ["arithmetic", "axes", "bytewise", "sampling", "separation", "windows"]
