"""One of each thing that a plugin can add. Importing this module registers them.

Install the folder with pip, or pass this file to `tosa-py-opt --load-pass-plugin`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import tosa_py


@tosa_py.register_pass
@dataclass(frozen=True)
class DropIdentities(tosa_py.Pass):
    """Replace each `tosa.identity` by its operand."""

    name = "example-drop-identities"
    statistics: ClassVar[Mapping[str, str]] = {"dropped": "Identities that were removed"}

    limit: int = tosa_py.option(1000, "Drop at most this many.")

    def apply(self, root, report):
        for op in identities(root)[: self.limit]:
            if op.result.type != op.operands[0].type:
                report.remark(op, "identity stays: it changes the type")
                continue
            op.result.replace_all_uses_with(op.operands[0])
            op.erase()
            report.count("dropped")


def identities(op):
    inner = [each.operation for region in op.regions for block in region for each in block]
    return [op] if op.name == "tosa.identity" else [x for each in inner for x in identities(each)]


@tosa_py.layout_rule("tosa.custom")
def custom_gelu(op, order):
    """The device's GELU works element by element, so transposes may move through it."""
    is_gelu = op.attributes["operator_name"].value == "example.gelu"
    return tosa_py.LayoutChanges() if is_gelu else None


tosa_py.register_target(
    {
        "format": 1,
        "name": "example-npu",
        "summary": "A device that has tanh, but no sigmoid",
        "parent": "tosa-1.0",
        "device": "npu",
    }
)


@tosa_py.legalization("tosa.sigmoid", target="example-npu")
def sigmoid_from_tanh(site):
    """sigmoid(x) == tanh(x / 2) / 2 + 1 / 2"""
    (x,), build = site.operands, site.builder
    if site.shape(x) is None:
        raise tosa_py.Decline("the input is unranked")
    half = build.reshape(build.constant([0.5], site.element(x)), [1] * len(site.shape(x)))
    tanh = build.elementwise("tosa.tanh", build.elementwise("tosa.mul", x, half))
    return build.elementwise("tosa.add", build.elementwise("tosa.mul", tanh, half), half)
