"""`--tosa-fix-shapes`, with the shapes that the calibration samples have."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tosa_py.ir.handles import Op
from tosa_py.ir.signature import arguments, symbol_name
from tosa_py.ir.types import DYNAMIC, Shape, static_shape_of
from tosa_py.passes.quantize.quantize import HELP, entry_function
from tosa_py.passes.quantize.samples import Samples
from tosa_py.passes.shapes.fixing import FixShapes
from tosa_py.pipeline.options import option
from tosa_py.pipeline.report import Report


@dataclass(frozen=True)
class FixShapesBySamples(FixShapes):
    """A size in which the samples differ stays open."""

    calibration: str | Iterable[Any] | None = option(None, HELP["calibration"])

    def apply(self, root: Op, report: Report) -> None:
        assert self.calibration is not None
        function = entry_function(root, "")
        values, shapes = arguments(function), dict[int, Shape]()
        indices = [index for index, each in enumerate(values) if static_shape_of(each) is None]
        for sample in (
            Samples.of(self.calibration).read(function, range(len(values))) if indices else ()
        ):
            for index in indices:
                own, known = sample[index].shape, shapes.setdefault(index, sample[index].shape)
                shapes[index] = tuple(
                    a if a == b else DYNAMIC for a, b in zip(known, own, strict=False)
                )
        fixing = FixShapes(shapes, symbol_name(function))
        if shapes:
            report.note(f"the samples give the shapes {','.join(fixing.shapes or ())}")
        fixing.apply(root, report)
