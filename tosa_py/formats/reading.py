"""Read a module from a file or a pipe, whatever wrote it.

A file goes to MLIR's parser as it is, once it is known to be within the limits. All else is
imported only for a file that needs it.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from tosa_py.errors import TosaPyError
from tosa_py.formats import limits
from tosa_py.formats.parsing import Parsed, parse_as_is
from tosa_py.formats.source import BYTECODE_MAGIC, Source, is_flatbuffer, open_source
from tosa_py.ir.bindings import ir_of, new_context
from tosa_py.ir.handles import Context, Module, Op

if TYPE_CHECKING:
    from tosa_py.formats.bytecode import Bytecode

__all__ = ["Source", "open_source", "parse_source", "read_module"]

# The release whose TOSA the passes work on.
_LLVM_RELEASE = 22


def read_module(path: str | os.PathLike[str], context: Context | None = None) -> Module:
    """Read a file in any form that `tosa-py-opt` reads, into `context` or a new one.

    A new context is one of `mlir`, or of IREE once that is imported: the two exclude each other.
    """
    if context is None and "iree.compiler.ir" in sys.modules:
        context = sys.modules["iree.compiler.ir"].Context()
    return parse_source(open_source(os.fspath(path)), context or new_context())[0]


def parse_source(source: Source, context: Context) -> Parsed:
    """The verified module, and any warnings from the parser."""
    head = source.read(8)
    try:
        if head.startswith(BYTECODE_MAGIC):
            return _parse_bytecode(source, context)
        if is_flatbuffer(head):
            from tosa_py.formats.converters import flatbuffer_as_text

            source = flatbuffer_as_text(source)
        return _parse_text(source, context)
    except TosaPyError as error:
        from tosa_py.formats.foreign import with_advice

        raise TosaPyError(with_advice(error.diagnostics, source)) from None


def _parse_text(source: Source, context: Context) -> Parsed:
    outline = limits.check_text(source.name, source.view())
    # A failed parse would leave its resources' names taken, and the next would rename them.
    if outline is not None and not _text_parses(source, outline, context):
        return _parse_respelled(source, context) or parse_as_is(source, context)
    try:
        return parse_as_is(source, context)
    except TosaPyError:
        parsed = _parse_respelled(source, context)
        if parsed is None:
            raise
        return parsed


def _parse_respelled(source: Source, context: Context) -> Parsed | None:
    from tosa_py.formats.other_releases import parse_respelled

    return parse_respelled(source, context)


def _text_parses(source: Source, outline: bytes, context: Context) -> bool:
    from tosa_py.formats.rehearsal import parses

    def trial() -> bool:
        ir = ir_of(context)
        try:
            ir.Module.parse(outline, _context_like(context))
        except (ir.MLIRError, UnicodeDecodeError):
            _parse_respelled(Source(source.name, outline), _context_like(context))
            return False
        return True

    return parses(source, len(outline), trial)


def _parse_bytecode(source: Source, context: Context) -> Parsed:
    from tosa_py.formats.bytecode import FIRST_WITH_PROPERTIES, Bytecode, reporting_damage

    with reporting_damage(source):
        file = Bytecode(source.view())
        release = file.llvm_release or _LLVM_RELEASE
        changed = {"tosa", "func"} if file.version >= FIRST_WITH_PROPERTIES else {"tosa"}
        is_older = release < _LLVM_RELEASE and not changed.isdisjoint(file.dialect_names)
        parses = _bytecode_parses(source, file, is_older, context)
        if is_older:
            from tosa_py.formats.other_releases import parse_old_bytecode

            return parse_old_bytecode(source.name, file, context)
        is_newer = release > _LLVM_RELEASE or file.dialects.any_versioned
        if parses or not is_newer or "torch" in file.dialect_names:
            del file  # and with it the pages that were looked at
            return parse_as_is(source, context)
    from tosa_py.formats.converters import newer_bytecode_as_text

    producer = file.producer.decode(errors="replace")
    return _parse_text(
        newer_bytecode_as_text(source, producer, file.dialects.any_versioned), context
    )


def _bytecode_parses(source: Source, file: Bytecode, is_older: bool, context: Context) -> bool:
    from tosa_py.formats.bytecode import Bytecode, DamageError
    from tosa_py.formats.bytecode_limits import check_attributes
    from tosa_py.formats.rehearsal import LimitError, parses

    outline = file.outline(check_attributes(file))

    def trial() -> bool:
        ir = ir_of(context)
        try:
            if is_older:
                from tosa_py.formats.other_releases import parse_old_bytecode

                module, _ = parse_old_bytecode(
                    source.name, Bytecode(outline), _context_like(context)
                )
            else:
                module = ir.Module.parse(outline, _context_like(context))
        except (ir.MLIRError, UnicodeDecodeError, DamageError, IndexError):
            return False
        if _region_depth(module.operation) > limits.MAX_NESTING:
            raise LimitError(f"this bytecode is {limits.TOO_DEEP}")
        return True

    return parses(source, len(outline), trial)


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
