"""The built-in rules with the users' own, and which of them apply to a target."""

from __future__ import annotations

import importlib
from functools import cache

from tosa_py.rewrite.legalizations import Legalization, registered_rules
from tosa_py.targets import Target

_BUILT_IN_MODULES = (
    "arithmetic",
    "axes",
    "bytewise",
    "channels",
    "ethos_u",
    "iree",
    "sampling",
    "separation",
    "windows",
    "tosa_1_0",
    "vnni",
)
#: Kernels span several ops, so a pass makes them, after all patterns. This is its name as a rule.
KERNELS = "x86-kernels"
KERNELS_PASS = "tosa-x86-kernels"
SEPARATIONS = ("separate-operand", "separate-result")
#: Those, and rules that also run earlier, since the passes between can improve their results.
LAST_RULES = (*SEPARATIONS, "unsigned-by-table", "reduce-on-middle-axis")


def has_kernels(target: Target) -> bool:
    return "x86-avx2" in target.lineage


@cache
def _load_built_in_rules() -> None:
    for module in _BUILT_IN_MODULES:
        importlib.import_module(f"tosa_py.passes.legalize.rules.{module}")


def all_rules() -> list[Legalization]:
    _load_built_in_rules()
    return registered_rules()


def rules_for(target: Target) -> list[Legalization]:
    """The rules that apply, in the order in which they are tried: by rank, then by name."""
    found = [rule for rule in all_rules() if rule.applies_to(target)]
    return sorted(found, key=lambda rule: rule.rank(target))
