"""The command line of `tosa-py-check`."""

from __future__ import annotations

import argparse
import re

import tosa_py
from tosa_py.errors import Position, TosaPyError
from tosa_py.formats.reading import read_module
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.bindings import new_context, skip_op_classes
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import symbol_name
from tosa_py.ir.types import Shape
from tosa_py.tools.check.boundary import call, parameters
from tosa_py.tools.check.comparison import DEFAULT_TOLERANCE, difference
from tosa_py.tools.check.inputs import inputs_from_file, seeded_inputs, spell_shape
from tosa_py.tools.command import ArgumentParser
from tosa_py.tools.progress import progress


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
        f"(default: {DEFAULT_TOLERANCE} for floats, 0 for integers)",
    )
    add("--atol", type=_amount, default=0.0, metavar="X", help="allowed difference on top of that")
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
    outcomes = [
        _check_function(name.removeprefix("@"), before.operation, after.operation, options)
        for name in options.function or public
    ]
    return 0 if all(outcomes) else 1


def _check_function(name: str, before: Op, after: Op, options: argparse.Namespace) -> bool:
    wanted = parameters(_function(before, name, options.before))
    if options.inputs:
        inputs = inputs_from_file(options.inputs, wanted)
    else:
        shapes = dict(options.shape)
        if any(index >= len(wanted) for index in shapes):
            raise TosaPyError(f"--shape names argument {max(shapes)}; @{name} has {len(wanted)}")
        inputs = seeded_inputs(wanted, options.seed, options.dynamic_size, shapes)
    expected = _results(before, name, options.before, inputs, options.weights)
    actual = _results(after, name, options.after, inputs, options.weights)
    if len(expected) != len(actual):
        print(f"@{name}: {len(expected)} results before, {len(actual)} after: DIFFERENT")
        return False
    passed = True
    for index, (one, other) in enumerate(zip(expected, actual, strict=True)):
        apart = difference(one, other)
        close = apart.within(options.tolerance, options.atol)
        found = f"largest difference {apart.largest:.6g} (largest value {apart.magnitude:.6g})"
        if one.shape != other.shape:
            found = f"{spell_shape(one.shape)} before, {spell_shape(other.shape)} after"
        verdict = "DIFFERENT" if not close else "within tolerance" if apart.largest else "equal"
        caveat = ", but all NaN: choose other --inputs" if close and apart.all_nan else ""
        print(f"@{name} result {index}: {found}: {verdict}{caveat}")
        passed &= close
    return passed


def _results(
    module: Op, name: str, path: str, inputs: list[Array], weights: str | None
) -> list[Array]:
    function = _function(module, name, path)
    wanted = parameters(function)
    if len(wanted) != len(inputs) or not all(
        each.fits(array.shape) for each, array in zip(wanted, inputs, strict=True)
    ):
        raise TosaPyError(f"@{name} takes other arguments than before", Position(path))
    try:
        with progress(f"running {path}"):
            return call(module, function, inputs, weights)
    except TosaPyError as error:
        placed = [d._replace(position=d.position or Position(path)) for d in error.diagnostics]
        raise TosaPyError(placed) from None


def _function(module: Op, name: str, path: str) -> Op:
    for function in functions(module):
        if symbol_name(function) == name:
            return function
    raise TosaPyError(f"there is no function @{name}", Position(path))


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
