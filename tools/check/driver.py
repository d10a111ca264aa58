"""The command line of `tosa-py-check`."""

from __future__ import annotations

import argparse
import re
from contextlib import suppress

import tosa_py
from tosa_py.check.boundary import parameters
from tosa_py.check.comparison import DEFAULT_TOLERANCE, Tolerances
from tosa_py.check.domains import domains
from tosa_py.check.inputs import inputs_from_file, seeded_inputs
from tosa_py.check.reference_model import run_samples
from tosa_py.check.verdicts import Subject, Verdict, judge, signature_changes
from tosa_py.errors import Position, TosaPyError
from tosa_py.formats.reading import read_module
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.bindings import new_context, skip_op_classes
from tosa_py.ir.graph import functions
from tosa_py.ir.signature import symbol_name
from tosa_py.ir.types import Shape
from tosa_py.tools.check.jit import run_compiled
from tosa_py.tools.command import ArgumentParser
from tosa_py.tools.progress import progress

# The deviations of the further samples that are tried when a result does not vary.
_OTHER_SPREADS = (1 / 16, 4, 16, 256, 256, 4096)
_RUNNERS = {"reference": run_samples, "jit": run_compiled}


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="tosa-py-check",
        description="Run two modules on Arm's TOSA reference model, and compare their results.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("before", help="the original module")
    add("after", help="the module after some passes")
    add("--function", action="append", metavar="NAME", help="default: every public function")
    add("--inputs", metavar="FILE.npz", help="arrays input0, input1, ...; default: seeded ones")
    add("--seed", type=_whole_number, default=0, help="for the seeded inputs (default: 0)")
    add("--samples", type=_size, default=3, metavar="N", help="of seeded inputs (default: 3)")
    add("--dynamic-size", type=_size, default=2, metavar="N", help="of each ? (default: 2)")
    add(
        "--shape",
        type=_indexed_shape,
        action="append",
        default=[],
        metavar="INDEX=1x3x8x8",
        help="the whole shape of one argument",
    )
    add(
        "--tolerance",
        type=_amount,
        metavar="FRACTION",
        help="allowed difference, as a fraction of a result's largest value "
        f"(default: {DEFAULT_TOLERANCE} for floats, with outliers left out; 0 for integers)",
    )
    add("--atol", type=_amount, metavar="X", help="allowed difference on top of that")
    add("--steps", type=_amount, metavar="N", help="allowed difference of a quantized result")
    add("--min-snr", type=_amount, metavar="DB", help="the least signal-to-noise ratio, in dB")
    add(
        "--runner",
        choices=_RUNNERS,
        default="reference",
        help="what runs the second module: the reference model (default), or tosa_py.compile",
    )
    add("--weights", metavar="FILE", help="the file from --tosa-weights-as-inputs")
    add("--version", action="version", version=f"tosa-py {tosa_py.__version__}")
    return parser


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    contexts = [new_context(allow_unregistered=True) for _ in range(2)]
    skip_op_classes()
    with progress("reading"):
        before, after = map(read_module, (options.before, options.after), contexts)
    public = [
        symbol_name(function)
        for function in functions(before.operation)
        if scalar_attr(function, "sym_visibility", "public") == "public"
    ]
    if not (options.function or public):
        raise TosaPyError("there is no public function to run", Position(options.before))
    passed = True
    for name in options.function or public:
        one, other = (
            Subject(module.operation, name.removeprefix("@"), path, runner, options.weights)
            for module, path, runner in (
                (before, options.before, run_samples),
                (after, options.after, _RUNNERS[options.runner]),
            )
        )
        with progress(f"running @{one.name}"):
            verdicts = list(signature_changes(one, other)) or _verdicts(one, other, options)
        for verdict in verdicts:
            print(verdict.text)
            passed &= verdict.passed
    return 0 if passed else 1


def _verdicts(before: Subject, after: Subject, options: argparse.Namespace) -> list[Verdict]:
    wanted = parameters(before.function)
    tolerances = Tolerances(options.tolerance, options.atol, options.steps, options.min_snr)
    if options.inputs:
        return list(judge(before, after, [inputs_from_file(options.inputs, wanted)], tolerances))
    shapes = dict(options.shape)
    if any(index >= len(wanted) for index in shapes):
        raise TosaPyError(f"--shape names argument {max(shapes)}; @{before.name} has {len(wanted)}")
    suitable = domains(before.function, after.function)

    def judge_seeded(spreads: list[float]) -> list[Verdict]:
        samples = [
            seeded_inputs(wanted, options.seed, options.dynamic_size, shapes, suitable, *each)
            for each in enumerate(spreads)
        ]
        return list(judge(before, after, samples, tolerances))

    usual = [1.0] * (options.samples if wanted else 1)
    verdicts = judge_seeded(usual)
    if wanted and any(each.wants_inputs for each in verdicts):
        with suppress(TosaPyError):  # such inputs may be out of an op's domain
            pairs = zip(verdicts, judge_seeded([*usual, *_OTHER_SPREADS]), strict=True)
            verdicts = [second if first.wants_inputs else first for first, second in pairs]
    return verdicts


def _whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, got '{text}'")
    return int(text)


def _size(text: str) -> int:
    if not _whole_number(text):
        raise argparse.ArgumentTypeError("a size must be at least 1")
    return int(text)


def _amount(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
        raise argparse.ArgumentTypeError(f"expected a number from 0, got '{text}'")
    return float(text)


def _indexed_shape(text: str) -> tuple[int, Shape]:
    index, equals, dims = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected INDEX=DIMS, such as 0=1x3x8x8, got '{text}'")
    return _whole_number(index), tuple(map(_size, dims.split("x")))
