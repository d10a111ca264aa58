"""Import, prepare, compile and run ONNX's backend tests and variants of them.

    PYTHONPATH=test python -m suites.onnx_backend [--match REGEX] [--each N] [--csv FILE]

The exit status is 1 if a result is wrong, or if anything crashes.
"""

import argparse
import csv
import multiprocessing
import random
import re
import sys
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime

import tosa_py
from suites.onnx_attributes import drawn_cases
from suites.onnx_cases import shipped_cases
from suites.onnx_variants import variants
from tosa_py.frontends.onnx.runtime import Runtime
from tosa_py.frontends.onnx.undefined import has_overflowed, undefined

RIGHT, REFUSED, CAUGHT = "right", "refused by name", "refused by the check"
WRONG, CRASH, MEANINGLESS = "wrong", "crash", "has no defined result"
#: What these cases expect is not what ONNX Runtime gives, so they are held to that.
_DISPUTED = re.compile(r"qlinearmatmul_.D_int8|resize_downsample_scales_linear_align_corners")


def plan(each, match="", seed=0):
    """The shipped cases, and for each op and each way to vary it, `each` of its cases (0: all)."""
    shipped, groups = shipped_cases(), defaultdict(list)
    for case in shipped:
        for tag, make in variants(case):
            groups[case.node.op_type, tag].append((f"{case.name}[{tag}]", make))
    found = [(case.name, lambda case=case: case) for case in shipped]
    found += drawn_cases(32 * (each or 8), seed)
    for key, group in groups.items():
        found += random.Random(f"{seed} {key}").sample(group, min(each or len(group), len(group)))
    return sorted((pair for pair in found if re.search(match, pair[0])), key=lambda pair: pair[0])


def _on_runtime(case, model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except Exception:
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
        return Runtime(model.opset_import).run(case.node, case.arrays)
    return [np.asarray(each) for each in session.run(None, case.inputs)]


def _expected(case, model):
    """None for a variant that is no valid model, or that ONNX gives no result."""
    if case.expected is not None and not _DISPUTED.search(case.name):
        return case.expected
    with suppress(Exception):
        onnx.checker.check_node(case.node, _context(case))
        inputs = [case.arrays.get(name) for name in case.node.input] or [None]
        if not undefined(case.node, inputs):
            results = _on_runtime(case, model)
            if all(each.size for each in results) and not has_overflowed(
                case.node, inputs[0], results[0]
            ):
                return results
    return None


def _context(case):
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": case.opset}
    return context


def _difference(found, right, kind):
    if (found.dtype, found.shape) != (right.dtype, right.shape):
        return f"{found.dtype}{found.shape} for {right.dtype}{right.shape}"
    is_wrong = found != right
    if right.dtype.kind == "f":
        # A sum of large numbers may cancel, and its error goes by those.
        largest = float(np.abs(right[np.isfinite(right)]).max(initial=0))
        # An FFT spreads its error over all frequencies.
        noise = largest * (1e-5 if kind == "DFT" else 1e-7)
        floor = max(1e-3 if right.itemsize == 2 else 1e-5, noise)
        share = 1e-2 if right.itemsize == 2 else 1e-3
        is_wrong = ~np.isclose(found.astype(float), right, share, floor, equal_nan=True)
    return f"{found[is_wrong][:3]} for {right[is_wrong][:3]}" if is_wrong.any() else ""


def _side_by_side(models):
    """One model that does what all do. Each node's name starts with the index of its model."""
    if len(models) == 1:
        return models[0]
    whole = onnx.ModelProto(ir_version=onnx.IR_VERSION, opset_import=models[0].opset_import)
    for index, model in enumerate(models):
        graph = onnx.compose.add_prefix_graph(model.graph, f"{index}/")
        for at, node in enumerate(graph.node):
            node.name = f"{index}/{at}"
        whole.graph.MergeFrom(graph)
    return whole


def _run_together(trials):
    """The verdicts of (model, inputs, expected results), since each import starts processes."""
    try:
        module = tosa_py.from_onnx(_side_by_side([model for model, _, _ in trials]))
        tosa_py.run(module, tosa_py.Prepare(target="host"))
        found = tosa_py.compile(module, threads=1)(*(x for _, inputs, _ in trials for x in inputs))
    except Exception as error:
        failure = (CAUGHT if "check=False" in str(error) else REFUSED), str(error)
        if len(trials) == 1:
            return [failure if isinstance(error, tosa_py.TosaPyError) else (CRASH, repr(error))]
        if not (culprit := re.match(r"<onnx>\((\d+)/", str(error))):
            half = len(trials) // 2
            return _run_together(trials[:half]) + _run_together(trials[half:])
        index = int(culprit[1])
        others = _run_together(trials[:index] + trials[index + 1 :])
        return [*others[:index], failure, *others[index:]]
    found = iter(found if isinstance(found, tuple | list) else [found])
    problems = [
        "".join([_difference(next(found), x, model.graph.node[-1].op_type) for x in results])
        for model, _, results in trials
    ]
    return [(WRONG if problem else RIGHT, problem) for problem in problems]


def _judged(cases):
    trials = {}
    with warnings.catch_warnings(action="ignore"):
        for case in cases:
            model = case.model()
            if (expected := _expected(case, model)) is not None:
                for output, array in zip(model.graph.output, expected, strict=True):
                    element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
                    output.type.tensor_type.elem_type = element
                trials[case.name] = model, case.inputs.values(), expected
        found = dict(zip(trials, trials and _run_together(list(trials.values())), strict=True))
    return [(case.name, *found.get(case.name, (MEANINGLESS, ""))) for case in cases]


def verdicts(planned, together=16):
    """Each case's name, verdict and message. One worker runs them all, until a case kills it."""
    groups, worker = defaultdict(list), None
    for name, make in planned:
        with np.errstate(all="ignore"):
            case = replace(make(), name=name)
        groups[case.node.op_type, case.opset].append(case)
    batches = [x[at : at + together] for x in groups.values() for at in range(0, len(x), together)]
    while batches:
        batch = batches.pop(0)
        worker = worker or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            yield from worker.submit(_judged, batch).result()
        except BrokenProcessPool:
            worker = None
            if len(batch) == 1:
                yield batch[0].name, CRASH, "the process died"
            else:
                batches[:0] = [[case] for case in batch]
    if worker:
        worker.shutdown()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="run the cases whose names have this regex")
    parser.add_argument("--each", type=int, default=1, help="cases for each variant; 0 for all")
    parser.add_argument("--together", type=int, default=16, help="cases of one op in a model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--csv", type=argparse.FileType("w", bufsize=1), help="list all verdicts")
    options, counts = parser.parse_args(), Counter()
    planned = plan(options.each, options.match, options.seed)
    for name, outcome, message in verdicts(planned, options.together):
        counts[outcome] += 1
        if options.csv:
            csv.writer(options.csv).writerow([name, outcome, " ".join(message.split())])
        if outcome in (WRONG, CRASH):
            print(f"{name}: {outcome}: {message}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return bool(counts[WRONG] or counts[CRASH])


if __name__ == "__main__":
    sys.exit(main())
