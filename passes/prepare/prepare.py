"""`--tosa-prepare`: the passes for a target, in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from tosa_py.errors import TosaPyError
from tosa_py.passes.cpu.kernels import X86Kernels
from tosa_py.passes.cpu.rule import KERNELS
from tosa_py.passes.ethos_u.remedies.separation import LAST_RULES, SEPARATIONS
from tosa_py.passes.ethos_u.tuning.tune import Tune
from tosa_py.passes.integer.to_integer import QdqToInteger
from tosa_py.passes.legalize.legalize import Legalize
from tosa_py.passes.legalize.rules.channels import channel_multiples
from tosa_py.passes.partition.partition import Partition
from tosa_py.passes.prepare.sample_shapes import FixShapesBySamples
from tosa_py.passes.prepare.sinking import SinkConstants
from tosa_py.passes.prepare.unsupported import ReportUnsupported
from tosa_py.passes.qdq.adaptive import AdaptiveQdq
from tosa_py.passes.quantize.accuracy import Measure
from tosa_py.passes.quantize.quantize import HELP, MIN_SNR, Quantize, RangeMethod
from tosa_py.passes.quantize.samples import Samples
from tosa_py.passes.shapes.fixing import FixShapes
from tosa_py.passes.simplify.shuffles.folding import FOLD_SHUFFLE
from tosa_py.passes.simplify.simplify import Simplify
from tosa_py.passes.transposes.minimize import MinimizeTransposes
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.rewrite.legalizations import final_rules, rules_for
from tosa_py.rewrite.tunings import tunings_for
from tosa_py.targets import Target, load_target

# What moving the transposes leaves behind. These patterns cannot undo its choices.
_TIDYING = (
    "fold-constant",
    "shrink-constant",
    "idle-move",
    "merge-reshapes",
    "merge-clamps",
    "merge-casts",
)


class _LegalizeAfterSamples(Legalize):
    # Samples show whether an integer overflows, so there is no need to estimate it.
    _estimated: ClassVar[tuple[str, ...]] = ("f64",)


@dataclass(frozen=True)
class Prepare(Pass):
    """Run the passes that a target needs, and fail if it still cannot run an op.

    The steps are `--tosa-simplify`, QDQ handling, `--tosa-legalize`, `--tosa-minimize-transposes`
    between two clean-ups, `--tosa-sink-constants` and `--tosa-report-unsupported`;
    `--dump-pass-pipeline` shows them. The target's description decides how QDQ is handled. The
    first line that matches applies:

    | Target | QDQ handling |
    |---|---|
    | any, with `integer-io` | `--tosa-qdq-to-integer` |
    | has no float type, or is a CPU | `--tosa-qdq-to-integer` |
    | is an NPU | `--tosa-adaptive-qdq` |
    | any other | none |

    If the target states its costs, `--tosa-tune` follows the transposes. Last, ops that the
    target's compiler would fuse wrongly are kept apart.

    With `calibration`, `--tosa-quantize` follows the first step and makes a float network a QDQ
    one. Calls are then inlined first, and `fast-math` is on unless it is set to false. `min-snr`
    is judged on the finished module. With `partition`, it may leave ops in float.

    For a target that needs static shapes, `--tosa-fix-shapes` comes first. It takes the arguments'
    open sizes from the samples, if there are any.

    If the target can run an op, no step rewrites it into ops that the target cannot run. With
    `partition`, `--tosa-partition` comes before the report, which then judges only the device's
    functions.

    | What is left | By default | `strict=true` | `strict=false` |
    |---|---|---|---|
    | An op that the target cannot run, or may run wrongly | error | error | warning |
    | A region in float, on a target that has floats | warning | error | warning |
    | With `partition`, a region in float | warning | warning | warning |
    | With `partition`, a model with no Q for a target with no floats | warning | error | warning |
    | A narrowing that is likely to change results | error | error | warning |

    Each step runs once, also on a module that is prepared already. In rare graphs a later step
    frees a region that stayed in float, which a second run then converts.
    """

    name = "tosa-prepare"
    needs_module = True

    target: str = option("", "The name of a target, or the path of a target file.")
    integer_io: bool = option(False, "Make the function take and return integers, not floats.")
    permute_signature: bool = option(False, "Let arguments and results change their axis order.")
    strict: bool | None = option(
        None, "false only warns about ops that the target cannot run; true also refuses floats."
    )
    fast_math: bool | None = option(
        None, "Reassociate float arithmetic. By default it is on only with calibration."
    )
    partition: bool = option(False, "Leave to the CPU what the target cannot run.")
    calibration: str | Iterable[Any] | None = option(None, HELP["calibration"])
    activation_bits: int = option(8, HELP["activation_bits"])
    wide_ops: tuple[str, ...] = option((), HELP["wide_ops"])
    ranges: RangeMethod = option("least-error", HELP["ranges"])
    min_snr: float = option(MIN_SNR, HELP["min_snr"])
    weight_bits: int = option(8, HELP["weight_bits"])
    state: tuple[str, ...] = option((), HELP["state"])
    measure: Measure | None = option(None, HELP["measure"])
    min_measure: float | None = option(None, HELP["min_measure"])

    def expand(self) -> Sequence[Pass | str]:
        if not self.target:
            raise TosaPyError(f'{self.name} needs a target, such as "target=ethos-u85"')
        target = load_target(self.target)
        later = tuple(self._later_steps(target))
        kernels = [X86Kernels(self.target)] if KERNELS in final_rules(target) else []
        return [*self._first_steps(target, later), *later, *kernels]

    @property
    def _is_fast_math(self) -> bool:
        return self.calibration is not None if self.fast_math is None else self.fast_math

    def _simplify(self, target: Target) -> Pass:
        kept_wide = ("f64-detour",) * (self._is_fast_math and not target.narrows)
        # Shuffles wait for the axis orders, without which their cost is not known.
        return Simplify(self._is_fast_math, self.target, skip=(*kept_wide, FOLD_SHUFFLE))

    def _first_steps(self, target: Target, later: Sequence[Pass | str]) -> Iterator[Pass | str]:
        options = {name: getattr(self, name) for name in HELP}
        if self.calibration is None:
            for name, value in options.items():
                if (
                    name != "ranges"
                    and value != getattr(Prepare, name)
                    and (value or name != "min_snr")
                ):
                    flag = name.replace("_", "-")
                    raise TosaPyError(f"{flag} needs samples: add calibration=FILE.npz")
            if _needs_static_shapes(target):
                yield FixShapes()
            yield self._simplify(target)
            return
        if not isinstance(self.calibration, str):
            options["calibration"] = Samples(self.calibration)  # two passes read it
        if _needs_static_shapes(target):
            yield FixShapesBySamples(calibration=options["calibration"])
        # Only one function is calibrated. The inliner's default would also canonicalize.
        yield "inline{default-pipeline=}"
        yield self._simplify(target)
        yield "cse"  # or equal ops would each get a Q of their own
        quantize = Quantize(target=self.target, **options)
        yield quantize.before(later, may_leave_floats=self.partition)

    def _later_steps(self, target: Target) -> Iterator[Pass | str]:
        # A swap would exchange a matmul's padded channels for its rows.
        may_swap = channel_multiples(target) == (1, 1)
        has_kernels = KERNELS in final_rules(target)
        rules = [rule.name for rule in rules_for(target)]
        separations = tuple(name for name in rules if name in SEPARATIONS)
        separating: list[Pass] = [SinkConstants(self.target)]
        if last_rules := tuple(name for name in rules if name in LAST_RULES):
            separating.append(Legalize(self.target, only=last_rules, warn=False))
        fast_math, simplify = self._is_fast_math, self._simplify(target)
        qdq_handling, is_strict = self._qdq_handling(target), self.strict is not False
        # QDQ comes first, so that the target's rules see the integer ops. They in turn come before
        # the transposes, since swapping a matmul's operands would hide its weights from them.
        yield from qdq_handling
        legalize = Legalize if self.calibration is None else _LegalizeAfterSamples
        later = (KERNELS.name, *separations) if has_kernels else separations
        yield legalize(self.target, skip=later, warn=False, fast_math=fast_math, strict=is_strict)
        # Lowering and legalization leave chains of reshapes and slices.
        yield simplify
        # Not canonicalize: it deletes a quant.qcast with its quant.dcast, rounding and all.
        # Dead and repeated ops would pin axis orders, so it also comes before the transposes.
        yield "cse"
        yield MinimizeTransposes(
            permute_signature=self.permute_signature, swap_matmul=may_swap, target=self.target
        )
        yield Simplify(fast_math, self.target, only=(*_TIDYING, FOLD_SHUFFLE))
        yield "cse"
        if target.costs or tunings_for(target):
            yield Tune(self.target)
        yield from separating
        if self.partition:
            yield Partition(self.target)
            yield from separating  # a piece has new arguments and results, and so new neighbours
        # A pass that handles QDQ has checked the zero points already.
        yield ReportUnsupported(self.target, is_strict, zero_points=not qdq_handling)

    def _qdq_handling(self, target: Target) -> list[Pass]:
        has_floats = target.runs.has_floats
        if not self.integer_io and has_floats and target.device != "cpu":
            return [AdaptiveQdq(target=self.target)] if target.device == "npu" else []
        floats_can_run = has_floats or self.partition
        refuses_floats = not floats_can_run if self.strict is None else self.strict
        # Of a model with no Q at all, the later steps would only name the symptoms.
        check = ReportUnsupported(self.target, strict=refuses_floats, only_unquantized=True)
        lowering = QdqToInteger(
            integer_io=self.integer_io,
            strict=refuses_floats and not self.partition,
            warn=floats_can_run,
        )
        is_checked = not has_floats and (refuses_floats or self.partition)
        return [check, lowering] if is_checked else [lowering]


def _needs_static_shapes(target: Target) -> bool:
    return bool(target.runs.specification) and not target.runs.dynamic_shapes
