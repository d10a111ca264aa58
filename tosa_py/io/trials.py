"""Whether a context would parse a source as it is, found out by a trial parse.

MLIR's bytecode reader trusts its input, and some verifiers abort on an attribute of a kind that
they do not expect. So a child process tries first, with a context of its own. It gets the module
without its weights, so this takes milliseconds.

Each of these raises TosaPyError for a source that is past a limit, or that crashes MLIR.
"""

from __future__ import annotations

from collections.abc import Callable

from tosa_py.errors import TosaPyError
from tosa_py.io.guards import limits
from tosa_py.io.guards.bytecode_limits import check_attributes
from tosa_py.io.processes import first_line, run_forked
from tosa_py.io.syntax.bytecode import Bytecode, DamageError
from tosa_py.io.syntax.source import Source
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.handles import Context, Op

# The child's last words.
_PARSED, _REFUSED, _TOO_DEEP = b"\0parsed", b"\0refused", b"\0deep"


def text_parses(source: Source, outline: bytes, context: Context) -> bool:
    """`outline` is the text without its weights."""

    def trial() -> bytes:
        ir = ir_of(context)
        try:
            ir.Module.parse(outline, _context_like(context))
        except (ir.MLIRError, UnicodeDecodeError):
            from tosa_py.io.compat.other_releases import parse_respelled

            # The parent will try this next.
            parse_respelled(Source(source.name, outline), _context_like(context))
            return _REFUSED
        return _PARSED

    return _parses(source, len(outline), trial)


def bytecode_parses(source: Source, file: Bytecode, is_older: bool, context: Context) -> bool:
    splats = check_attributes(file)
    if _outline_parses(source, file.outline(splats), is_older, context):
        return True
    # The indices of a scatter must differ, so no splat can stand in for them.
    may_need_data = bool(splats) and b"scatter\0" in file.strings
    return may_need_data and _outline_parses(source, file.outline({}), is_older, context)


def _outline_parses(source: Source, outline: bytes, is_older: bool, context: Context) -> bool:
    def trial() -> bytes:
        ir, fresh = ir_of(context), _context_like(context)
        try:
            if is_older:
                from tosa_py.io.compat.other_releases import parse_old_bytecode

                module, _ = parse_old_bytecode(source.name, Bytecode(outline), fresh)
            else:
                module = ir.Module.parse(outline, fresh)
        except (ir.MLIRError, UnicodeDecodeError, DamageError, IndexError):
            return _REFUSED
        return _TOO_DEEP if _region_depth(module.operation) > limits.MAX_NESTING else _PARSED

    return _parses(source, len(outline), trial)


def _parses(source: Source, size: int, trial: Callable[[], bytes]) -> bool:
    def attempt() -> bytes:
        try:
            return trial()
        except TosaPyError:
            return _REFUSED

    said = run_forked(attempt, size)
    if said is None or said.endswith(_PARSED):
        return True
    if said.endswith(_REFUSED):
        return False
    if said.endswith(_TOO_DEEP):
        raise source.error(f"this bytecode is {limits.TOO_DEEP}")
    words = f": {first_line(said.decode(errors='replace'))}" if said.strip() else ""
    cause = "holds something that MLIR cannot take" if source.is_text else "is damaged"
    raise source.error(f"MLIR crashes on this file, so it {cause} or is nested too deeply{words}")


def _context_like(context: Context) -> Context:
    fresh: Context = ir_of(context).Context(load_on_create_dialects=[])
    fresh.enable_multithreading(False)
    fresh.allow_unregistered_dialects = context.allow_unregistered_dialects
    return fresh


def _region_depth(root: Op) -> int:
    depth, level = 0, [root.regions]
    while level:
        blocks = (block for regions in level for region in regions for block in region.blocks)
        inner = (op.regions for block in blocks for op in block.operations)
        depth, level = depth + 1, [regions for regions in inner if len(regions)]
    return depth
