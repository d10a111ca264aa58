"""What must hold for `tosa_py.compile` on any module.

The oracle is Arm's reference model. For 64-bit types and extreme values it is the evaluator.
"""

import contextlib
import itertools
import random
import re
from collections import Counter
from unittest import mock

import numpy as np
from mlir import ir

import tosa_py
from fuzz.graphs.compiled import whole_module
from fuzz.graphs.extremes import extreme_numbers
from fuzz.inputs import inputs_for, main_of
from fuzz.properties import Case, Fault
from fuzz.rounding import unexplained
from fuzz.running import Job, run_jobs
from tosa_py.errors import TosaPyError
from tosa_py.evaluate import Interpreter
from tosa_py.ir.bindings import new_context
from tosa_py.ir.graph import functions
from tosa_py.ir.signature import arguments, signature_attributes
from tosa_py.ir.types import DYNAMIC, element_of, shape_of
from tosa_py.pipeline.standalone import inlined_copy
from tosa_py.runtime.program import Program
from tosa_py.targets import load_target

_COMPILE = re.compile(r"compile\{target=(\S+) threads=(\d+)\}")
# The evaluator cannot run kernels.
_MAY_RUN_ON_NUMPY = re.compile("bf16|f8E|i4>|cond_if|while_loop|variable|transpose_conv2d")
_UNDEFINED = re.compile("out of range|divides by 0")


def _features(target):
    return set(load_target(target).capability("cpu-features").value or ())


def seeded(seed):
    """Its pipeline ends in the options of `compile`."""
    pick = random.Random(seed)
    target = pick.choice(("host", "x86-avx2"))
    target = target if _features(target) <= _features("host") else "host"
    text = whole_module(seed)
    passes = ["tosa-x86-kernels"] * (pick.random() < 0.2 and not _MAY_RUN_ON_NUMPY.search(text))
    last = f"compile{{target={target} threads={pick.randint(1, 3)}}}"
    return Case(text, (*passes, last))


def check(cases, run=True):
    """A tally of what was done, and the Fault of each case that has one, by its index."""
    tally, faults, context = Counter(graphs=len(cases)), {}, new_context()
    modules = [ir.Module.parse(case.text, context) for case in cases]
    inputs = list(map(_inputs_for, modules))
    references = _on_the_reference_model(cases, context, inputs) if run else {}
    for index, (case, module) in enumerate(zip(cases, modules, strict=True)):
        copy = inlined_copy(module.operation, "main")
        try:
            actual = _compiled_results(case, module, inputs[index], tally)
            if run:
                _compare(functions(copy)[0], inputs[index], references.get(index), actual, tally)
        except Fault as fault:
            faults[index] = fault
    return tally, faults


def _inputs_for(module):
    main, arrays, numbers = main_of(module), inputs_for(module), np.random.default_rng(0)
    for index, attributes in enumerate(signature_attributes(main, "arg_attrs")):
        if "fuzz.extreme" in main.attributes and "fuzz.input" not in attributes:
            element = element_of(arguments(main)[index])
            arrays[index] = extreme_numbers(numbers, arrays[index].shape, element)
    return arrays


def _on_the_reference_model(cases, context, inputs):
    """The results of the cases that it runs."""
    jobs = {}
    for index, case in enumerate(cases):
        if not re.search(r"fuzz\.extreme|64>", case.text):
            with contextlib.suppress(TosaPyError):
                module = ir.Module.parse(case.text, context)
                jobs[index] = Job.of(module, case.text, inputs[index], None)
    outcomes = zip(jobs, run_jobs(list(jobs.values())), strict=True)
    return {at: [x.numbers for x in each] for at, each in outcomes if isinstance(each, list)}


def _compiled_results(case, module, inputs, tally):
    """Or the error for an index or a divisor."""
    options, given = {}, [each.copy() for each in inputs]
    spy = mock.patch.object(Program, "__call__", autospec=True, side_effect=Program.__call__)
    try:
        for step in case.pipeline:
            if found := _COMPILE.fullmatch(step):
                options = {"target": found[1], "threads": int(found[2])}
            else:
                tosa_py.run(module, step)
        compiled = tosa_py.compile(module, function="main", **options)

        def call_with_other_inputs():
            with contextlib.suppress(TosaPyError):
                compiled(*(np.roll(each, 1) for each in inputs))

        # Nothing that an earlier call leaves may reach a result, nor what a later one writes.
        with spy as machine_code:
            call_with_other_inputs()
        tally["run as machine code" if machine_code.called else "run on numpy"] += 1
        actual = compiled(*given)
        call_with_other_inputs()
        _call_with_shorter_inputs(compiled, main_of(module), inputs, tally)
    except TosaPyError as error:
        if _UNDEFINED.search(str(error)):
            return error
        raise Fault(f"it is refused: {error.diagnostics[0].message}") from None
    actual = list(actual) if isinstance(actual, tuple) else [actual]
    if any(one.tobytes() != other.tobytes() for one, other in zip(inputs, given, strict=True)):
        raise Fault("an input is changed")
    if any(np.may_share_memory(*pair) for pair in itertools.combinations(given + actual, 2)):
        raise Fault("a result shares its memory")
    return actual


def _call_with_shorter_inputs(compiled, main, inputs, tally):
    """That may be refused, but must not crash."""
    pick, shorter = random.Random(sum(each.size for each in inputs)), []
    for argument, array in zip(arguments(main), inputs, strict=True):
        sizes = [
            pick.choice((1, 2, None)) if dim == DYNAMIC else None for dim in shape_of(argument)
        ]
        shorter.append(array[(*map(slice, sizes), ...)])
    if any(one.shape != other.shape for one, other in zip(inputs, shorter, strict=True)):
        tally["called with shorter inputs too"] += 1
        with contextlib.suppress(TosaPyError):
            compiled(*shorter)


def _compare(function, inputs, expected, actual, tally):
    oracle = "the evaluator" if expected is None else "the reference model"
    try:
        expected = Interpreter(function).run(inputs) if expected is None else expected
    except TosaPyError as error:
        if not _UNDEFINED.search(str(error)):
            raise Fault(f"the evaluator fails: {error.diagnostics[0].message}") from None
        if not isinstance(actual, TosaPyError):
            raise Fault(f"it does not raise\n{error}") from None
        tally["raise, as they must"] += 1
        return
    if isinstance(actual, TosaPyError):
        raise Fault(f"it raises\n{actual}")
    tally[f"compared with {oracle}"] += 1
    kinds = [[(x.shape, x.dtype) for x in each] for each in (expected, actual)]
    if kinds[0] != kinds[1]:
        raise Fault(f"the results have other types\n{kinds[0]}\n{kinds[1]}")
    for index, wrong in unexplained(function, inputs, expected, actual).items():
        raise Fault(
            f"results differ from those of {oracle}\nresult {index}, in {wrong.sum()} of "
            f"{wrong.size}: {actual[index][wrong][:6]} for {expected[index][wrong][:6]}"
        )
