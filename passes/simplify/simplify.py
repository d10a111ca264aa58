"""`--tosa-simplify`: the families of patterns, in the order in which they are tried."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import top_level
from tosa_py.passes.simplify.arithmetic import ARITHMETIC
from tosa_py.passes.simplify.bilinear import BILINEAR
from tosa_py.passes.simplify.broadcasts import BROADCASTS
from tosa_py.passes.simplify.casts import CASTS, F64_DETOURS
from tosa_py.passes.simplify.constants import CONSTANTS
from tosa_py.passes.simplify.gathers import GATHERS
from tosa_py.passes.simplify.guards import GUARDS
from tosa_py.passes.simplify.movement import MOVEMENT
from tosa_py.passes.simplify.rescales import RESCALES
from tosa_py.passes.simplify.scaling import SCALING
from tosa_py.passes.simplify.shuffles.folding import FOLD_SHUFFLE, ShuffleFolder
from tosa_py.passes.simplify.storage import Store
from tosa_py.passes.simplify.survey import survey
from tosa_py.pipeline.options import did_you_mean, option
from tosa_py.pipeline.passes import JointPass
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.driver import apply_patterns
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Marks
from tosa_py.targets import load_target
from tosa_py.targets.catalog import GENERIC

EXACT = CONSTANTS + MOVEMENT + CASTS + RESCALES + ARITHMETIC + BROADCASTS + GATHERS
FAST_MATH = GUARDS + F64_DETOURS + SCALING


@dataclass(frozen=True)
class Simplify(JointPass):
    """Remove what exporters leave, so that only the network's arithmetic runs.

    It folds constants, turns gathers with constant indices into the resizes, slices and paddings
    that they spell, merges data movement and equal ops, moves channel shuffles into weights, and
    drops arithmetic that does nothing. A Q or a DQ keeps its ops, and quantized weights stay
    quantized. No splat or broadcast is written out. docs/simplify.md lists the patterns.

    Without `fast-math`, results change only by rounding: in folded constants, in `pow` as `mul`,
    and in a bilinear `resize`, whose positions are exact. A zero may also change its sign, unless
    a later op depends on it.

    With `fast-math`, float arithmetic is reassociated and inputs are taken to be finite. Constant
    adds and muls go into the convolutions and matmuls around them, which removes batch norms and
    the scales of layer norms and attention. Guards around a softmax go unless a mask needs them,
    and detours through f64 are computed in f32. A fold is left out if a constant would overflow or
    underflow its type, or if a large one, such as a mask's, would round a bias away. A shuffle may
    also go into the input channels of float weights.
    """

    name = "tosa-simplify"

    fast_math: bool = option(False, "Reassociate float arithmetic, and take inputs to be finite.")
    target: str = option("", "The name of a target, or the path of a target file.")
    max_constant_growth: int | None = option(
        None,
        "The most bytes that one run may add to the constants; if unset, 64 KiB a rewrite.",
    )
    only: tuple[str, ...] = option((), "Apply only these patterns.")
    skip: tuple[str, ...] = option((), "Do not apply these patterns.")

    def _wanted(self) -> set[str]:
        known = [*(pattern.name for pattern in BILINEAR + EXACT + FAST_MATH), FOLD_SHUFFLE]
        for name in (*self.only, *self.skip):
            if name not in known:
                raise TosaPyError(f"{self.name} has no pattern '{name}'{did_you_mean(name, known)}")
        return set(self.only or known).difference(self.skip)

    def apply_to_all(self, roots: Sequence[Op], report: Report) -> None:
        store = Store(self.max_constant_growth)
        for root in roots:
            self._simplify(root, report, store)

    def _simplify(self, root: Op, report: Report, store: Store) -> None:
        target, wanted = load_target(self.target or GENERIC), self._wanted()

        def look_around() -> Marks:
            marks = survey(root)
            store.count_holders(top_level(root))
            return marks

        def apply(patterns: PatternSet) -> None:
            chosen = [pattern for pattern in patterns if pattern.name in wanted]
            apply_patterns(root, chosen, report, target, look_around, self.fast_math, store)

        with np.errstate(all="ignore"):
            # First, since each of its gathers alone would pass for a nearest resize.
            if any(op.name == "tosa.gather" for op in walk(root)):
                apply(BILINEAR)
            patterns = EXACT + FAST_MATH if self.fast_math else EXACT
            folder = ShuffleFolder(report, target, store, self.fast_math)
            while True:
                earlier = len(report.remarks)
                apply(patterns)
                if FOLD_SHUFFLE not in wanted or not folder.fold_all(root):
                    break
                # The next round says again why each op stays.
                del report.remarks[earlier:]
