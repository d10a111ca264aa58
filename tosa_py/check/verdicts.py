"""Run one function of two modules on the same inputs, and judge each result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tosa_py.check.boundary import Runner, call_each, parameters, result_elements
from tosa_py.check.comparison import Difference, Tolerances, difference, why_uninformative
from tosa_py.check.domains import domains
from tosa_py.check.inputs import spell_shape
from tosa_py.check.narrowing import NARROWER, lossy_ops
from tosa_py.check.runners import Samples, Simulating
from tosa_py.check.tracing import result_steps, results_that_read_inputs
from tosa_py.errors import Position, TosaPyError
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import symbol_name
from tosa_py.ir.types import storage_name
from tosa_py.pipeline.standalone import inlined_copy

# A tolerance from here on asks for no more than f32 can show.
_F32_PRECISION = 1e-6


class Subject:
    """One function of one file."""

    def __init__(self, module: Op, name: str, path: str, runner: Runner, weights: str | None):
        self.name, self.path, self.runner, self._weights = name, path, runner, weights
        if name not in map(symbol_name, functions(module)):
            raise TosaPyError(f"there is no function @{name}", Position(path))
        # Vela has to take the module as it stands.
        self.module = inlined_copy(module, name, decomposing=not isinstance(runner, Simulating))
        (self.function,) = functions(self.module)

    def run(self, samples: Samples) -> list[list[Array]]:
        wanted = parameters(self.function)
        if len(wanted) != len(samples[0]) or not all(
            each.fits(array.shape) for each, array in zip(wanted, samples[0], strict=True)
        ):
            raise TosaPyError(
                f"@{self.name} takes other arguments than before", Position(self.path)
            )
        try:
            return call_each(self.module, self.function, samples, self._weights, self.runner)
        except TosaPyError as error:
            place = Position(self.path)
            placed = [each._replace(position=each.position or place) for each in error.diagnostics]
            raise type(error)(placed) from None


class Verdict(NamedTuple):
    text: str
    passed: bool = False
    #: True if other inputs might show more.
    wants_inputs: bool = False
    #: If the results differ: for each sample, whether they do on that one.
    differs_on: tuple[bool, ...] = ()


def signature_changes(before: Subject, after: Subject) -> Iterator[Verdict]:
    arguments = [[each.element for each in parameters(side.function)] for side in (before, after)]
    ours, theirs = result_elements(before.function), result_elements(after.function)
    if len(ours) != len(theirs):
        yield Verdict(f"@{before.name}: {len(ours)} results before, {len(theirs)} after: DIFFERENT")
        return
    for kind, sides in (("argument", arguments), ("result", [ours, theirs])):
        for index, (one, other) in enumerate(zip(*sides, strict=False)):
            if not (_stands_for(one, other) or _stands_for(other, one)):
                yield Verdict(
                    f"@{before.name} {kind} {index}: {one} before, {other} after: DIFFERENT"
                )
    pairs = [*zip(*arguments, strict=False), *zip(ours, theirs, strict=True)]
    if any(one in ("f16", "f32") and other in ("i8", "i16") for one, other in pairs):
        yield Verdict(
            f"@{before.name}: an integer stands for a float only if it has a tosa_py.scale. "
            "A .tosa file keeps none, so check the MLIR that it was written from"
        )


def _stands_for(element: str, other: str) -> bool:
    """Legalization narrows wide types, and lowering leaves a quantized type's storage."""
    return other in (element, NARROWER.get(element), storage_name(element))


def judge(
    before: Subject, after: Subject, samples: Samples, tolerances: Tolerances
) -> Iterator[Verdict]:
    """One verdict for each result. The signatures must agree."""
    if not result_elements(before.function):
        yield Verdict(f"@{before.name}: NO VERDICT, for it has no results")
        return
    sides = before.function, after.function
    # The JIT narrows nothing, so only the first module's wide ops can hide a difference then.
    narrowed = _narrowed(
        sides if after.runner is before.runner else sides[:1] * 2, samples, tolerances
    )
    steps = [a if a is not None else b for a, b in zip(*map(result_steps, sides), strict=True)]
    must_vary = [any(pair) for pair in zip(*map(results_that_read_inputs, sides), strict=True)]
    if samples[0] and not any(must_vary):
        must_vary = [True] * len(must_vary)
    is_masked = _masks_every_input(before.function) and _masks_every_input(after.function)
    runs = before.run(samples), after.run(samples)
    for index, step in enumerate(steps):
        title = f"@{before.name} result {index}"
        expected, actual = ([sample[index] for sample in run] for run in runs)
        if expected[0].shape != actual[0].shape:
            one, other = spell_shape(expected[0].shape), spell_shape(actual[0].shape)
            yield Verdict(f"{title}: {one} before, {other} after: DIFFERENT")
            continue
        found = [difference(*pair, step) for pair in zip(expected, actual, strict=True)]
        worst = max(found, key=lambda each: (not tolerances.allow(each), each.largest))
        close = tolerances.allow(worst)
        title += f": largest difference {worst.largest:.6g} (largest value {worst.magnitude:.6g})"
        # An integer that overflows can make a difference as well as hide one.
        if narrowed and (close or narrowed != ["f64"]):
            changes = " and ".join(f"{wide} to {NARROWER[wide]}" for wide in narrowed)
            yield Verdict(f"{title}: NO VERDICT, for the runner narrowed {changes}")
        elif is_masked and step is not None and not worst.largest and worst.magnitude:
            yield Verdict(f"{title}: equal; a mask saturates the Q of every input", True)
        elif close and (reason := why_uninformative(expected, must_vary=must_vary[index])):
            yield Verdict(f"{title}: NO VERDICT, for {reason}; choose other --inputs", False, True)
        else:
            differs_on = tuple(not tolerances.allow(each) for each in found)
            word = "DIFFERENT" if not close else "within tolerance" if worst.largest else "equal"
            caveat = "; f64 ran as f32" if not close and lossy_ops(sides[0])["f64"] else ""
            yield Verdict(
                f"{title}: {word}{_measures(found)}{caveat}",
                close,
                differs_on=() if close else differs_on,
            )


def _masks_every_input(function: Op) -> bool:
    found = domains(function)
    return bool(found) and all(each.masked and not each.quantized for each in found)


def _narrowed(sides: Sequence[Op], samples: Samples, tolerances: Tolerances) -> list[str]:
    """The wide types in which the two sides may differ unseen."""
    before, after = map(lossy_ops, sides)
    returned = {element for function in sides for element in result_elements(function)}
    types = {each for each in NARROWER if before[each] != after[each]}
    # PyTorch computes a norm in f64 and rounds it to f32, and legalization may narrow that.
    if not (before["f64"] and after["f64"]):
        types.discard("f64")
    types |= {each for each in returned & set(NARROWER) if before[each] or after[each]}
    for array in (array for sample in samples for array in sample):
        if array.dtype == np.int64 and not np.array_equal(array, array.astype(np.int32)):
            types |= {each.element for each in parameters(sides[0])} & {"i64", "si64"}
    if (tolerances.fraction or 0) >= _F32_PRECISION:
        types.discard("f64")
    return sorted(types)


def _measures(found: list[Difference]) -> str:
    """Each is that of its worst sample."""
    if not any(each.largest for each in found):
        return ""
    steps = [round(each.steps, 2) for each in found if each.steps is not None]
    in_steps = f"{max(steps):g} step{'' if max(steps) == 1 else 's'}, " if steps else ""
    return f"; {in_steps}signal-to-noise ratio {min(each.snr for each in found):.1f} dB"
