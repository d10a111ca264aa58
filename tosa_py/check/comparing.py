"""`compare`: what `tosa-py-check` does, as a function."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tosa_py.check.boundary import Parameter, Runner, parameters
from tosa_py.check.comparison import Tolerances
from tosa_py.check.domains import domains
from tosa_py.check.inputs import checked_inputs, inputs_from_file, kind_of_inputs, seeded_inputs
from tosa_py.check.locating import first_wrong_op
from tosa_py.check.reference_model import run_samples
from tosa_py.check.runners import Compiling, Samples, Simulating
from tosa_py.check.verdicts import Subject, Verdict, judge, signature_changes
from tosa_py.errors import Position, TosaPyError, escaped
from tosa_py.io.reading import read_module
from tosa_py.ir.bindings import new_context, package_of
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import functions
from tosa_py.ir.signature import is_public, symbol_name
from tosa_py.ir.types import DYNAMIC, Shape
from tosa_py.vela.driver import Board
from tosa_py.vela.simulator.faults import StreamFault

# The deviations of the further samples that are tried when a result does not vary.
_OTHER_SPREADS = (1 / 16, 4, 16, 256, 256, 4096)


@dataclass(frozen=True)
class Comparison:
    """It is true if every result is equal, or within the tolerance."""

    passed: bool
    lines: list[str]

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join(self.lines)


@dataclass(frozen=True)
class _Seeding:
    seed: int
    samples: int
    dynamic_size: int
    shapes: dict[int, Shape]


def compare(
    before: Any,
    after: Any,
    *,
    runner: str | Board | Callable[..., Any] = "reference",
    function: str | Sequence[str] | None = None,
    inputs: str | os.PathLike[str] | Sequence[Any] | None = None,
    seed: int = 0,
    samples: int = 3,
    dynamic_size: int = 2,
    shapes: Mapping[int, Shape] | None = None,
    tolerance: float | None = None,
    atol: float | None = None,
    steps: float | None = None,
    min_snr: float | None = None,
    weights: str | None = None,
) -> Comparison:
    """Run two modules, or files, on the same inputs. The first runs on Arm's reference model.

    So does the second, unless `runner` is an Ethos-U, such as "ethos-u55-128" or a `Board`, or is
    `tosa_py.compile`. `inputs` is an .npz file, or an array for each argument. The other keywords
    are the flags of `tosa-py-check`.
    """
    if samples < 1:
        raise TosaPyError("there must be at least one sample")
    (first, first_name), (second, second_name) = _opened(before, "before"), _opened(after, "after")
    public = [symbol_name(each) for each in functions(first.operation) if is_public(each)]
    names = [function] if isinstance(function, str) else function or public
    if not names:
        raise TosaPyError("there is no public function to run", Position(first_name))
    tolerances = Tolerances(tolerance, atol, steps, min_snr)
    source = _Seeding(seed, samples, dynamic_size, dict(shapes or {})) if inputs is None else inputs
    verdicts: list[Verdict] = []
    for name in (each.removeprefix("@") for each in names):
        one = Subject(first.operation, name, first_name, run_samples, weights)
        other = Subject(second.operation, name, second_name, _runner(runner), weights)
        verdicts += list(signature_changes(one, other)) or _verdicts(one, other, source, tolerances)
    return Comparison(all(each.passed for each in verdicts), [escaped(v.text) for v in verdicts])


def _opened(module: Any, name: str) -> tuple[Any, str]:
    if isinstance(module, str | os.PathLike):
        return read_module(module, new_context(allow_unregistered=True)), os.fspath(module)
    package_of(module)
    return module, f"<{name}>"


def _runner(choice: str | Board | Callable[..., Any]) -> Runner:
    if isinstance(choice, str):
        return run_samples if choice == "reference" else Simulating(Board(choice))
    return Simulating(choice) if isinstance(choice, Board) else Compiling(choice)


def _verdicts(
    before: Subject, after: Subject, source: Any, tolerances: Tolerances
) -> list[Verdict]:
    def judged(samples: Samples) -> list[Verdict]:
        return list(judge(before, after, samples, tolerances))

    wanted = parameters(before.function)
    try:
        if isinstance(source, _Seeding):
            verdicts = _on_seeded_inputs(before, after, source, judged)
        elif isinstance(source, str | os.PathLike):
            verdicts = judged([inputs_from_file(os.fspath(source), wanted)])
        else:
            verdicts = judged([checked_inputs(source, wanted, None)])
    except StreamFault as fault:
        verdicts = [Verdict(f"@{before.name}: DIFFERENT, for {fault.diagnostics[0].message}")]
    if isinstance(after.runner, Simulating) and after.runner.samples:
        verdicts += _about_the_chip(after, after.runner, all(each.passed for each in verdicts))
    return verdicts


def _on_seeded_inputs(
    before: Subject, after: Subject, seeding: _Seeding, judged: Callable[[Samples], list[Verdict]]
) -> list[Verdict]:
    wanted, shapes = parameters(before.function), seeding.shapes
    if any(index >= len(wanted) for index in shapes):
        raise TosaPyError(f"--shape names argument {max(shapes)}; @{before.name} has {len(wanted)}")
    others = dict(enumerate(parameters(after.function)))
    wanted = [
        each if index in shapes else _sized_like(each, others.get(index, each))
        for index, each in enumerate(wanted)
    ]
    common = wanted, seeding.seed, seeding.dynamic_size, shapes
    suitable = domains(before.function, after.function)

    def with_spreads(spreads: list[float]) -> list[Verdict]:
        return judged([seeded_inputs(*common, suitable, *each) for each in enumerate(spreads)])

    usual = [1.0] * (seeding.samples if wanted else 1)
    verdicts = with_spreads(usual)
    if wanted and any(each.wants_inputs for each in verdicts):
        with suppress(TosaPyError):  # such inputs may be out of an op's domain
            pairs = zip(verdicts, with_spreads([*usual, *_OTHER_SPREADS]), strict=True)
            verdicts = [second if first.wants_inputs else first for first, second in pairs]
    spreads = enumerate([*usual, *_OTHER_SPREADS] if wanted else ())
    kinds = [kind_of_inputs(wanted, suitable, *each) for each in spreads]
    return [_with_kinds(each, kinds) for each in verdicts]


def _sized_like(own: Parameter, other: Parameter) -> Parameter:
    """A pass may have fixed the sizes that were open."""
    if own.shape is None:
        return own._replace(shape=other.shape)
    if other.shape is None or len(other.shape) != len(own.shape):
        return own
    pairs = zip(own.shape, other.shape, strict=True)
    return own._replace(shape=tuple(b if a == DYNAMIC else a for a, b in pairs))


def _with_kinds(verdict: Verdict, kinds: Sequence[str]) -> Verdict:
    """A network that was quantized for its real inputs may well fail on ours."""
    pairs = list(zip(kinds, verdict.differs_on, strict=False))
    failed = dict.fromkeys(kind for kind, differs in pairs if differs)
    if not failed:
        return verdict
    passed = dict.fromkeys(kind for kind, _ in pairs if kind not in failed)
    text = f"{verdict.text}; it fails on made-up {', and on '.join(failed)}"
    if passed:
        text += f", but passes on {', and on '.join(passed)}; --inputs gives your own"
    return verdict._replace(text=text)


def _about_the_chip(after: Subject, chip: Simulating, passed: bool) -> Iterator[Verdict]:
    """These lines explain the verdicts, and decide nothing."""
    name = chip.board.chip
    if (op := first_wrong_op(after.module, chip)) is not None:
        place = position_of(op.location) or after.path
        yield Verdict(f"{place}: {name} first departs from its TOSA at this {op.name}", True)
    elif not passed and chip.results is not None:
        yield Verdict(f"@{after.name}: {name} gives what {after.path} gives as TOSA", True)
    for doubt in sorted(chip.doubts):
        yield Verdict(f"@{after.name}: this assumes that on {name}, {doubt}", True)
