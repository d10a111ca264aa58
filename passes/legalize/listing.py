"""The text of `--list-targets`."""

from __future__ import annotations

from tosa_py.passes.legalize.narrowing import NARROWINGS
from tosa_py.passes.legalize.storage_types import STORAGE_TYPES, SUMMARY, needs_storage_types
from tosa_py.pipeline.plugins import load_installed_plugins
from tosa_py.rewrite.legalizations import Legalization, all_rules, final_rules, rules_for
from tosa_py.targets import Target, load_target, target_names


def target_list() -> str:
    """Each target with its rules, in the order in which they are tried."""
    load_installed_plugins()
    targets = [load_target(name) for name in target_names()]
    sections = [_section(target) for target in targets]
    listed = {rule.name for target in targets for rule in rules_for(target)}
    others = [
        f"{_line(rule)} (for {', '.join(rule.targets)}{', on a condition' if rule.when else ''})"
        for rule in all_rules()
        if rule.name not in listed
    ]
    if others:
        sections.append("\n".join(["Rules that only a target from a file can have", *others]))
    return "\n\n".join(sections)


def _section(target: Target) -> str:
    facts = ", ".join([target.device, *(f"parent {name}" for name in target.lineage[1:2])])
    heading = f"{target.name} ({facts}): {target.summary}".removesuffix(": ")
    narrowings = NARROWINGS if target.narrows else {}
    lines = [f"  {name}: {narrowing.summary}" for name, narrowing in narrowings.items()]
    lines += [f"  {STORAGE_TYPES}: {SUMMARY}"] * needs_storage_types(target)
    lines += map(_line, rules_for(target))
    lines += [f"  {rule.name}: {rule.summary}" for rule in final_rules(target)]
    return "\n".join([heading, *(lines or ["  no rules"])])


def _line(rule: Legalization) -> str:
    return f"  {rule.name} [{', '.join(rule.ops)}]: {rule.summary}".removesuffix(": ")
