"""--tosa-adaptive-qdq: leave the stripping to the device's compiler if it can do it."""

from __future__ import annotations

from dataclasses import dataclass

from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.qdq.zero_points import check_zero_points
from tosa_py.errors import TosaPyError
from tosa_py.ir.attributes import make_attribute
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Op
from tosa_py.passes.qdq.policy import Policy
from tosa_py.passes.qdq.strip import POLICY_HELP, SATURATION_HELP, STRICT_HELP, StripQdq
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.targets import Target, load_target

#: A string on the module: "compiler", "own" or "none". Users store it, so its meaning is fixed.
OUTCOME = "tosa_py.qdq_stripping"


@dataclass(frozen=True)
class AdaptiveQdq(Pass):
    """Strip quantize and dequantize pairs for an NPU, unless its own compiler does that.

    | Device | Its compiler strips QDQ | `own-stripping` | Module has QDQ | Outcome |
    |---|---|---|---|---|
    | NPU | yes | any | any | `compiler`: the ops stay |
    | NPU | no or unknown | true | yes | `own`: as `--tosa-strip-qdq` |
    | NPU | no or unknown | otherwise | | `none` |
    | not an NPU | | | | `none` |

    The pass prints the outcome with its reason in one line, and records it in the module's
    `tosa_py.qdq_stripping` attribute. The target's `strips-qdq` capability says what the compiler
    does.
    """

    name = "tosa-adaptive-qdq"
    statistics = StripQdq.statistics
    needs_module = True

    target: str = option("", "The name of a target, or the path of a target file.")
    own_stripping: bool = option(True, "Strip the pairs, unless the NPU's compiler is known to.")
    policy: Policy = option("npu", POLICY_HELP)
    keep_saturation: bool = option(True, SATURATION_HELP)
    strict: bool = option(True, STRICT_HELP)

    def apply(self, root: Op, report: Report) -> None:
        if not self.target:
            raise TosaPyError(f'{self.name} needs a target, such as "target=openvino-npu"')
        outcome, reason = self._decide(load_target(self.target), root)
        if outcome == "own":
            StripQdq(self.policy, self.keep_saturation, self.strict).apply(root, report)
        else:
            check_zero_points(map(recognize, functions(root)), report, self.strict)
        root.attributes[OUTCOME] = make_attribute(outcome, root.context)
        report.note(" ".join(f"{outcome}: {reason}".split()))

    def _decide(self, target: Target, module: Op) -> tuple[str, str]:
        if target.device != "npu":
            return "none", f"{target.name} is not an NPU"
        answer = target.capability("strips-qdq")
        verb = {True: "strips", False: "does not strip", None: "is not known to strip"}
        reason = f"the compiler of {target.name} {verb[answer.value]} QDQ"
        reason += f" ({answer.reason})" if answer.reason else ""
        if answer.value:
            return "compiler", reason
        if not self.own_stripping:
            return "none", f"{reason}, and own-stripping is off"
        # A module from which an earlier run took every chain is still one that was stripped here.
        was_stripped = str(module.attributes.get(OUTCOME)) == '"own"'
        if was_stripped or any(recognize(function).chains() for function in functions(module)):
            return "own", reason
        return "none", f"{reason}, and the module has no QDQ"
