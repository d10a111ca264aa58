"""Run many modules in one start of the reference model, which costs more than a small graph."""

import re
from typing import NamedTuple
from unittest import mock

import numpy as np
from mlir import ir

import tosa_py
from fuzz.inputs import main_of
from tosa_py.check import reference_model
from tosa_py.check.preparation import runnable_copy
from tosa_py.check.reference_model import dtype_of
from tosa_py.errors import TosaPyError
from tosa_py.ir import signature
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import block_ops, blocks, erase_dead, functions, operands, walk

# Without any of these a module runs as it is. Preparing one takes longer than most passes.
_NEEDS_PREPARING = re.compile(r"\?|\*|64>|ui\d|quant\.|arith\.|tensor\.|private|tosa\.variable")


def narrowed(text):
    """The text with f32 and i32 for f64 and i64, so that narrowing is not its own oracle."""

    def shortened(digits, kind):
        return np.frombuffer(bytes.fromhex(digits), f"{kind}8").astype(f"{kind}4").tobytes().hex()

    wide = r"> : tensor<[\dx]*([fi])64>"
    for name, kind in set(re.findall(rf"dense_resource<(\w+){wide}", text)):
        blob = rf'(\b{name}: "0x08000000)(\w+)'
        text = re.sub(blob, lambda found, kind=kind: found[1] + shortened(found[2], kind), text)
    text = re.sub(rf'(?<=dense<"0x)\w+(?="{wide})', lambda m: shortened(m[0], m[1]), text)
    return re.sub(r"(?<=[x< ])([fi])64(?=[>,} ])", r"\g<1>32", text)


class Job(NamedTuple):
    """A module with one static `main`, and what to call it with."""

    module: ir.Operation
    inputs: list
    result_attributes: list
    is_alone: bool

    @classmethod
    def of(cls, module, text, inputs, weights):
        """`inputs` are those of the module before any pass. Raises TosaPyError if it cannot run."""
        main = main_of(module)
        arrays = _adapted_inputs(main, inputs, weights)
        copy = module.operation
        if _NEEDS_PREPARING.search(text):
            copy = runnable_copy(copy, "main", [array.shape for array in arrays])
        else:
            erase_dead(walk(main))
        has_state = len(block_ops(blocks(copy)[0])) > 1
        return cls(copy, arrays, signature.signature_attributes(main, "res_attrs"), has_state)


class Output(NamedTuple):
    """A result as the original would have given it."""

    numbers: np.ndarray
    #: The scale, if a pass made it leave as integers; otherwise 0.
    step: float


def _adapted_inputs(main, inputs, weights):
    all_attributes = signature.signature_attributes(main, "arg_attrs")
    has_weights = any(signature.WEIGHT in each for each in all_attributes)
    stored, given, arrays = (
        tosa_py.load_weights(main, weights) if has_weights else {},
        iter(inputs),
        [],
    )
    for index, attributes in enumerate(all_attributes):
        if index in stored:
            arrays.append(stored[index])
            continue
        array = next(given)
        if signature.SCALE in attributes:
            limits = np.iinfo(dtype_of(signature.arguments(main)[index]))
            steps = np.rint(array * np.float32(1 / attributes[signature.SCALE].value))
            array = np.clip(steps + attributes[signature.ZERO_POINT].value, limits.min, limits.max)
        arrays.append(np.transpose(array, signature.recorded_permutation(attributes, array.ndim)))
    return arrays


def _restored(array, attributes):
    array = array.transpose(np.argsort(signature.recorded_permutation(attributes, array.ndim)))
    if signature.SCALE not in attributes:
        return Output(array, 0)
    scale, zero_point = attributes[signature.SCALE].value, attributes[signature.ZERO_POINT].value
    return Output(np.multiply(array.astype(int) - zero_point, scale, dtype=np.float32), scale)


def run_jobs(jobs):
    """For each job, its outputs or the TosaPyError that it ended in."""
    outcomes = iter(_run_together([job for job in jobs if not job.is_alone]))
    return [_run_together([job])[0] if job.is_alone else next(outcomes) for job in jobs]


def _run_together(jobs):
    if not jobs:
        return []
    module = jobs[0].module if jobs[0].is_alone else _merged(jobs)
    inputs = [array for job in jobs for array in job.inputs]
    try:
        with mock.patch.object(reference_model, "runnable_copy", lambda prepared, *_: prepared):
            arrays = iter(reference_model.run_function(module, "main", inputs))
    except TosaPyError as error:
        if len(jobs) == 1:
            return [error]
        size = -(-len(jobs) // 4)
        parts = (jobs[at : at + size] for at in range(0, len(jobs), size))
        return [outcome for part in parts for outcome in _run_together(part)]
    return [[_restored(next(arrays), each) for each in job.result_attributes] for job in jobs]


def _merged(jobs):
    module = ir.Module.parse("func.func @main() { return }", jobs[0].module.context).operation
    (main,) = functions(module)
    (block,), (exit_,), results = blocks(main), signature.returns(main), []
    for job in jobs:
        copy = functions(job.module)[0].clone(ip=False).operation
        for argument in signature.arguments(copy):
            argument.replace_all_uses_with(block.add_argument(argument.type, main.location))
        *ops, last = block_ops(blocks(copy)[0])
        for op in ops:
            op.move_before(exit_)
        results += [Builder(exit_).op("tosa.identity", [x], x.type) for x in operands(last)]
        copy.erase()
    Builder(exit_).create("func.return", results, [])
    exit_.erase()
    signature.update_function_type(main)
    return module
