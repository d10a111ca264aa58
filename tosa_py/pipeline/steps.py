"""Resolve a whole pipeline, of our passes and MLIR's own, before any of it runs."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import load_dialect, new_context, package_of, submodule
from tosa_py.ir.diagnostics import error_at, mlir_diagnostics
from tosa_py.ir.graph import block_ops, blocks
from tosa_py.ir.handles import Context, Op
from tosa_py.pipeline.definition import PassDefinition
from tosa_py.pipeline.options import did_you_mean, parse_options
from tosa_py.pipeline.plugins import load_installed_plugins
from tosa_py.pipeline.registry import find_pass, pass_names
from tosa_py.pipeline.report import Report
from tosa_py.pipeline.target_option import check_names
from tosa_py.pipeline.text import Request, nest, parse_pipeline

MODULE = "builtin.module"
_UNKNOWN = "does not refer to a registered pass"
Pipeline = str | PassDefinition | Iterable[str | PassDefinition]


@dataclass(frozen=True, eq=False)
class Group:
    """One run of a pass that expanded to steps."""

    pass_: PassDefinition
    nesting: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.pass_.name

    def __str__(self) -> str:
        return nest(str(self.pass_), self.nesting)


@dataclass(frozen=True)
class PythonStep:
    """One of our passes, on the ops that `nesting` leads to from the root."""

    pass_: PassDefinition
    nesting: tuple[str, ...] = ()
    #: The passes that it is a step of, outermost first.
    groups: tuple[Group, ...] = ()

    @property
    def name(self) -> str:
        return self.pass_.name

    def __str__(self) -> str:
        return nest(str(self.pass_), self.nesting)

    def run(self, root: Op, report: Report) -> None:
        load_dialect(root.context, "tosa")
        report.statistics.update(dict.fromkeys(self.pass_.statistics, 0))
        ops = nested_ops(root, self.nesting)
        for op in ops:
            if self.pass_.needs_module and op.name != MODULE:
                raise error_at(op, f"{self.name} runs on '{MODULE}', not on '{op.name}'")
        if ops:
            with root.context, root.location:
                self.pass_.apply_to_all(ops, report)


@dataclass(frozen=True)
class MlirStep:
    """One of MLIR's own passes or pipelines."""

    name: str
    options: str
    nesting: tuple[str, ...] = ()
    groups: tuple[Group, ...] = ()

    def __str__(self) -> str:
        text = f"{self.name}{{{self.options}}}" if self.options else self.name
        return nest(text, self.nesting)

    def manager(self, anchor: str, context: Context) -> Any:
        managers = submodule(package_of(context), "passmanager")
        return managers.PassManager.parse(f"{anchor}({self})", context)

    def run(self, root: Op, report: Report) -> None:
        manager = self.manager(root.name, root.context)
        manager.enable_verifier(False)
        try:
            with mlir_diagnostics(root.context) as messages:
                manager.run(root)
        except TosaPyError as error:
            # A pass on an interface says only now, before it changes anything, where it belongs.
            if self.nesting or root.name != MODULE or "unable to schedule pass" not in str(error):
                raise
            MlirStep(self.name, self.options, ("func.func",)).run(root, report)
        else:
            report.messages += messages


Step = PythonStep | MlirStep


def nested_ops(root: Op, nesting: tuple[str, ...]) -> list[Op]:
    ops = [root]
    for name in nesting:
        inner = (op for outer in ops for block in blocks(outer) for op in block_ops(block))
        ops = [op for op in inner if op.name == name or (name == "any" and len(op.regions))]
    return ops


def is_pass_name(name: str) -> bool:
    """Whether we, a plugin or MLIR have such a pass."""
    if name in pass_names():
        return True
    if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        return False
    return _UNKNOWN not in _problem_with(MlirStep(name, ""), MODULE, new_context())


def can_be_named(part: Group | Step) -> bool:
    """Whether its text would run the same again. A pass may expand to one that has no flag."""
    if isinstance(part, MlirStep):
        return True
    kind = find_pass(part.name)
    try:
        options = parse_pipeline(str(part.pass_))[0].options
        return kind is not None and kind(**parse_options(kind, options)) == part.pass_
    except (TosaPyError, ValueError):
        return False


def resolve(pipeline: Pipeline, anchor: str, context: Context) -> list[Step]:
    """The steps of a pipeline that will run on an op named `anchor`.

    The text may or may not be wrapped in that name.
    """
    steps: list[Step] = []
    for item in [pipeline] if isinstance(pipeline, str | PassDefinition) else pipeline:
        if isinstance(item, PassDefinition):
            steps += _python_steps(item, (), anchor, context)
            continue
        if not isinstance(item, str):
            raise TypeError(f"expected pipeline text or a pass object, got {item!r}")
        for request in parse_pipeline(item):
            wrapped = request.nesting[:1] in ((anchor,), ("any",))
            below_anchor = request._replace(nesting=request.nesting[wrapped:])
            steps += resolve_request(below_anchor, anchor, context, may_nest=not request.nesting)
    return steps


def resolve_request(request: Request, anchor: str, context: Context, may_nest: bool) -> list[Step]:
    """With `may_nest`, an MLIR pass on another op is nested under that op, as its flag would be."""
    load_installed_plugins()
    if not all(name.isascii() for name in (request.name, *request.nesting)):
        raise UnknownPassError(f"unknown pass or op in {nest(request.name, request.nesting)!a}")
    for name in request.nesting:
        _check_op_name(name, context)
    pass_class = find_pass(request.name)
    if pass_class is not None:
        pass_ = pass_class(**parse_options(pass_class, request.options))
        return _python_steps(pass_, request.nesting, anchor, context)
    step = MlirStep(*request)
    problem = _problem_with(step, anchor, context)
    restricted = re.search(r"restricted to '([^']+)' on a PassManager intended", problem)
    if restricted and may_nest:
        step = MlirStep(request.name, request.options, (restricted[1],))
        problem = _problem_with(step, anchor, context)
    elif restricted:
        raise _wrong_nesting(request.name, f"'{restricted[1]}'", (anchor, *request.nesting)[-1])
    if _UNKNOWN in problem:
        raise UnknownPassError(
            f"unknown pass '{request.name}'{did_you_mean(request.name, pass_names())}"
        )
    if problem:
        raise TosaPyError(f"cannot run {step}: {problem.strip().splitlines()[0]}")
    return [step]


class UnknownPassError(TosaPyError):
    pass


def _python_steps(
    pass_: PassDefinition, nesting: tuple[str, ...], anchor: str, context: Context
) -> list[Step]:
    load_installed_plugins()
    parent = (anchor, *nesting)[-1]
    if pass_.needs_module and parent not in (MODULE, "any"):
        raise _wrong_nesting(pass_.name, f"'{MODULE}'", parent)
    if parent not in (MODULE, "any") and not parent.endswith((".func", ".module")):
        raise _wrong_nesting(pass_.name, f"'{MODULE}' or 'func.func'", parent)
    parts = pass_.expand()
    if parts is None:
        check_names(pass_, context)
        return [PythonStep(pass_, nesting)]
    steps = resolve(parts, parent, context)
    own, inner = Group(pass_, nesting), (group for step in steps for group in step.groups)
    moved = {group: replace(group, nesting=nesting + group.nesting) for group in inner}
    return [
        replace(
            step, nesting=nesting + step.nesting, groups=(own, *(moved[x] for x in step.groups))
        )
        for step in steps
    ]


def _check_op_name(name: str, context: Context) -> None:
    """A misspelt op would match nothing, and the passes under it would silently not run."""
    with suppress(TosaPyError):
        load_dialect(context, name.partition(".")[0])
    if name != "any" and not context.is_registered_operation(name):
        raise TosaPyError(f"cannot nest passes under '{name}': there is no such op")


def _wrong_nesting(name: str, expected: str, parent: str) -> TosaPyError:
    return TosaPyError(f"{name} runs on {expected}, but is nested under '{parent}'")


def _problem_with(step: MlirStep, anchor: str, context: Context) -> str:
    """Why MLIR refuses the step, or nothing."""
    if "help" in step.options.split():
        return "MLIR's own passes are explained by mlir-opt --help"
    with _native_stderr(capture=bool(step.options)) as printed:
        try:
            step.manager(anchor, context)
        except (ValueError, TypeError) as error:
            problem = str(error)
        else:
            return ""
    return re.sub(r"^[^\n]*?: (?=for the|no such)", "", "".join(printed) + problem)


@contextmanager
def _native_stderr(capture: bool) -> Iterator[list[str]]:
    """LLVM prints the complaint about an option's value straight to file descriptor 2."""
    printed: list[str] = []
    if not capture:
        yield printed
        return
    import tempfile

    sys.stderr.flush()
    saved = os.dup(2)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 2)
        try:
            yield printed
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            printed.append(file.read().decode(errors="replace"))
