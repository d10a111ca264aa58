"""`--tosa-tune`."""

from __future__ import annotations

from dataclasses import dataclass

from tosa_py.errors import TosaPyError
from tosa_py.ir.handles import Op
from tosa_py.passes.ethos_u.tuning.adding_zero import ADDING_ZERO
from tosa_py.passes.ethos_u.tuning.extrema import EXTREMA
from tosa_py.passes.ethos_u.tuning.groups import GROUPS
from tosa_py.passes.ethos_u.tuning.layers import LAYERS
from tosa_py.passes.ethos_u.tuning.reshapes import RESHAPES
from tosa_py.passes.ethos_u.tuning.sums import IMAGE_SUMS, SUMS
from tosa_py.passes.ethos_u.tuning.transposes import TRANSPOSES
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.driver import apply_patterns
from tosa_py.rewrite.tunings import tunings_for
from tosa_py.targets import load_target


@dataclass(frozen=True)
class Tune(Pass):
    """Rewrite integer ops into the forms that a target runs in the fewest cycles.

    The `[costs]` of the target decide, so a target that states none changes nothing. Results stay
    the same, bit for bit. Run it last: it adds ops that `--tosa-simplify` would remove, such as an
    add of zero that lets a device do a rescale for free. docs/cycles.md lists the rewrites.

    The tuning rules of plugins run first, with or without costs.
    """

    name = "tosa-tune"
    needs_module = True

    target: str = option("", "The name of a target, or the path of a target file.")

    def apply(self, root: Op, report: Report) -> None:
        if not self.target:
            raise TosaPyError(f'{self.name} needs a target, such as "target=ethos-u85"')
        target = load_target(self.target)
        apply_patterns(root, tunings_for(target), report, target)
        # Each stage makes ops that the next one improves, and must not see those of the next.
        stages = IMAGE_SUMS, GROUPS + LAYERS + SUMS + EXTREMA, TRANSPOSES, RESHAPES, ADDING_ZERO
        for patterns in stages if target.costs else ():
            patterns.apply(root, report, target)
