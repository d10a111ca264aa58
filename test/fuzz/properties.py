"""What must hold for any module and any pipeline."""

import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mlir import ir

import tosa_py
from fuzz.graphs import random_module
from fuzz.inputs import inputs_for, main_of
from fuzz.pipelines import SAMPLES, random_pipeline, with_files
from fuzz.running import Job, narrowed, run_jobs
from tosa_py.check.comparison import difference
from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import new_context
from tosa_py.ir.signature import signature_attributes
from tosa_py.pipeline.steps import resolve

_HEADER = "// PIPELINE: "
# Any slack also allows a millionth of the largest element.
_LAST_BITS = 1e-6
_LOSSY = ("tosa-strip-qdq", "tosa-adaptive-qdq", "tosa-qdq-to-integer", "tosa-fold-batch-norm")


class Case(NamedTuple):
    text: str
    pipeline: tuple[str, ...]

    @classmethod
    def seeded(cls, seed, passes=None):
        text = random_module(seed, passes)
        return cls(text, random_pipeline(seed, text, passes))

    @classmethod
    def load(cls, path):
        header, text = Path(path).read_text().split("\n", 1)
        return cls(text, tuple(header.removeprefix(_HEADER).split(", ")))

    def __str__(self):
        return f"{_HEADER}{', '.join(self.pipeline)}\n{self.text}"


class Fault(Exception):
    """The message starts with the kind of fault, which shrinking keeps."""

    @property
    def kind(self):
        return re.sub(r"tensor<[^ ]*>|[-\d.]+", "", str(self).partition("\n")[0])[:120]


class _Comparison(NamedTuple):
    before: Job
    after: Job
    #: How far each result may move. None if the passes promise nothing about it.
    slacks: list


def check(cases, run=True):
    """A tally of what was done, and the Fault of each case that has one, by its index."""
    tally, faults, comparisons, context = Counter(), {}, {}, new_context()
    with tempfile.TemporaryDirectory() as folder:
        for index, case in enumerate(cases):
            try:
                weights = Path(folder, f"{index}.safetensors")
                comparison = _transform(case, context, weights, tally, run)
            except Fault as fault:
                faults[index] = fault
                continue
            if comparison is not None:
                comparisons[index] = comparison
        outcomes = iter(run_jobs([job for each in comparisons.values() for job in each[:2]]))
    for index, comparison in comparisons.items():
        expected, actual = next(outcomes), next(outcomes)
        if isinstance(expected, TosaPyError):
            said = str(expected).splitlines()[:2][-1].strip()
            tally[f"not run: {Fault(said[-110:]).kind}"] += 1
        elif isinstance(actual, TosaPyError):
            faults[index] = Fault(f"no longer runs\n{actual}")
        else:
            tally["run"] += 1
            if problem := _compare(expected, actual, comparison.slacks):
                faults[index] = Fault(f"results differ\n{problem}")
    return tally, faults


def _transform(case, context, weights, tally, run):
    try:
        after = ir.Module.parse(case.text, context)
    except ir.MLIRError as error:
        raise Fault(f"the input is invalid: {error.error_diagnostics[0].message}") from None
    before = after.operation.clone(ip=False)
    tally["graphs"] += 1
    changers = []
    printed = after.operation.get_asm(assume_verified=True)
    for step in case.pipeline:
        if step.startswith("tosa-inline-weights") and not weights.exists():
            continue
        if SAMPLES in step:
            arrays = {f"input{i}": each[None] for i, each in enumerate(inputs_for(before))}
            np.savez(f"{weights}.npz", **arrays)
        once = _apply(with_files(step, weights), after, printed)
        if once != printed:
            changers.append(step)
            # With fast-math, x * 0 can make a pair one of constants, which is never stripped.
            folds = step.startswith(("tosa-fold-batch-norm", "tosa-simplify{fast-math=false"))
            if folds and "tosa.cast" in once:
                _check_pairs_survive(printed, once, context)
            tally[f"changed by {step.partition('{')[0]}"] += 1
            # Legalizing a module that stays in QDQ makes float ops, which calibration would round.
            repeats = not (step.startswith("tosa-prepare") and SAMPLES in step)
            twice = _apply(with_files(step, weights), after, once) if repeats else once
            # Tuning and kernels leave ops that the next preparation first simplifies.
            may_change = step.startswith("tosa-prepare") and ("ethos-u" in step or "x86" in step)
            if twice != once and not may_change:
                changes = _changed_ops(once, twice)
                raise Fault(f"a second run of {step.partition('{')[0]} changes it\n{changes}")
            once = twice
        printed = once
    tally["verified"] += 1
    if reason := _why_not_run(before, printed, changers) if run else "not asked for":
        tally[f"not run: {reason}"] += 1
        return None
    inputs = inputs_for(before)
    try:
        oracle = ir.Module.parse(narrowed(case.text), context) if "64>" in case.text else before
        expected = Job.of(oracle, case.text, inputs, None)
    except TosaPyError as error:
        tally[f"not run: {error.diagnostics[0].message[:80]}"] += 1
        return None
    try:
        actual = Job.of(after, case.text + printed, inputs, weights)
    except TosaPyError as error:
        raise Fault(f"no longer runs: {error.diagnostics[0].message}") from None
    return _Comparison(expected, actual, _slacks(before, changers))


def _apply(step, module, printed):
    """The module's text after one pass."""
    try:
        tosa_py.run(module, step)
    except TosaPyError as error:
        problem = "; ".join(each.message for d in error.diagnostics for each in (d, *d.notes[-1:]))
        # Calibration refuses what it cannot run, and inputs that an earlier pass has changed.
        may_refuse = "strict=true" in step or "calibration=" in step
        if not may_refuse or re.search("crashed|left the IR invalid", problem):
            raise Fault(f"{step.partition('{')[0]} fails: {problem}\n{error}") from None
        is_one_pass = len(resolve(step, "builtin.module", module.context)) == 1
        if is_one_pass and module.operation.get_asm() != printed:
            raise Fault(f"{step} fails, and leaves the module changed") from None
    return module.operation.get_asm(assume_verified=True)


def _check_pairs_survive(before, after, context):
    """A pair whose scale was folded away still computes the same, but is no longer a pair."""
    left = []
    for text in (before, after):
        module = ir.Module.parse(text, context)
        tosa_py.run(module, "tosa-strip-qdq{policy=all keep-saturation=false}")
        left.append(str(module).count("tosa.cast"))
    if left[1] > left[0]:
        raise Fault("a pair can no longer be stripped")


def _changed_ops(one, other):
    old, new = (Counter(re.findall(r"\b(?:tosa|quant)\.\w+", text)) for text in (one, other))
    return f"removed {dict(old - new)}, added {dict(new - old)}"


def _is_lossy(step):
    return step.startswith((*_LOSSY, "tosa-prepare", "tosa-quantize")) or "fast-math=true" in step


def _why_not_run(before, printed, changers):
    if not changers:
        return "no pass changed it"
    if "fuzz.unrunnable" in main_of(before).attributes:
        return "it is beyond the reference model"
    if "linalg." in printed or "bufferization." in printed:
        return "it holds linalg or kernels"
    if all(slack is None for slack in _slacks(before, changers)):
        return "a lossy pass, and no promise to check"
    return None


def _slacks(before, changers):
    main = main_of(before)
    slacks = [each.get("fuzz.slack") for each in signature_attributes(main, "res_attrs")]
    is_simplified = any(step.startswith(("tosa-simplify", "tosa-prepare")) for step in changers)
    exact = _LAST_BITS if is_simplified else 0
    if not any(map(_is_lossy, changers)):
        return [exact] * len(slacks)
    if any("keep-saturation=false" in step or SAMPLES in step for step in changers):
        return [None] * len(slacks)
    exact = exact if "fuzz.on_grid" in main.attributes else None
    return [exact if slack is None else slack.value for slack in slacks]


def _compare(expected, actual, slacks):
    for index, (one, other, slack) in enumerate(zip(expected, actual, slacks, strict=True)):
        if slack is None:
            continue
        # With integer-io, a result that no Q rounded becomes a region with a step of its own.
        is_new_step = not np.isclose([other.step, 2 * other.step], slack, atol=0).any()
        allowed = slack + 2.5 * other.step * is_new_step
        apart = difference(one.numbers, other.numbers)
        if not apart.within(1e-6 * bool(allowed), allowed):
            with np.printoptions(threshold=30):
                return (
                    f"result {index} by {apart.largest}, where {allowed} is allowed:\n"
                    f"{one.numbers.ravel()}\n{other.numbers.ravel()}"
                )
    return None
