"""Refuse what would overflow MLIR's stack, read past a resource's end, or break the bindings."""

from __future__ import annotations

import math
import re
from itertools import accumulate
from typing import NamedTuple

from tosa_py.errors import TosaPyError
from tosa_py.io.syntax.source import Bytes, position_at
from tosa_py.ir.capi import raw_names
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Module

#: Of regions, attributes, types and locations. On an 8 MiB stack MLIR fails from about 3,000.
MAX_NESTING = 500
#: How many bytes longer than the file one attribute may get once its shared parts are written out.
MAX_EXPANSION = 16 << 20
TOO_DEEP = f"nested more than {MAX_NESTING} levels deep"
TOO_WIDE = f"nested so that one attribute, type or location has over {MAX_EXPANSION >> 20} MiB"

_LONG_STRING = 1024
_ALWAYS_SAFE = 200
_STRING_OR_COMMENT = rb'"(?:[^"\\\n]++|\\.)*+"?|//[^\n\r]*+'
# Each bracket as a step of +1 or -1, in signed bytes.
_STEPS = bytes(1 if byte in b"([{<" else 255 if byte in b")]}>" else 0 for byte in range(256))
_NOT_BRACKETS = bytes(byte for byte in range(256) if not _STEPS[byte])
_ALIAS = rb"[#!][\w$.-]++"


class Outline(NamedTuple):
    #: The text without its weights.
    text: bytes
    #: True if it has attributes that MLIR may still crash on.
    is_risky: bool


def check_text(name: str, text: Bytes) -> Outline:
    """Raise TosaPyError for text past a limit."""
    outline, cut = _without_long_hex(text)
    # Shorter text can nest neither too deeply nor too widely.
    if len(outline) > _ALWAYS_SAFE:
        code = code_of(outline)
        _check_brackets(name, code)
        _check_aliases(name, code)
    if b"{-#" in outline:
        _check_resources(name, outline, cut)
    own_resources = outline.count(b"dense_resource") - sum(length < 0 for length in cut.values())
    is_risky = own_resources > 0 or b"sparse<" in outline or b"affine_" in outline
    return Outline(outline, is_risky)


def code_of(text: bytes) -> bytes:
    """The same lines without strings, comments, and the signs that only look like brackets."""
    code = re.sub(_STRING_OR_COMMENT, b"''", text)
    return code.replace(b"->", b"  ").replace(b" >= ", b"    ").replace(b" <= ", b"    ")


def depth_of(code: bytes) -> int:
    return max(accumulate(memoryview(code.translate(_STEPS, _NOT_BRACKETS)).cast("b")), default=0)


def _without_long_hex(text: Bytes) -> tuple[bytes, dict[int, int]]:
    """Valid text without the bulk of its data, found at the speed of memchr.

    Also the length that each emptied string had, by its offset; -1 for the data of a `dense`.
    """
    outline, cut = bytearray(), {}
    copied = at = 0
    while (start := text.find(b'"0x', at)) >= 0:
        end = text.find(b'"', start + 1)
        at = max(end, start + 1)
        if end - start < _LONG_STRING or text[end - 1] == ord("\\"):
            continue
        if text.find(b"\n", start, end) >= 0 or text.find(b"\r", start, end) >= 0:
            continue
        outline += text[copied:start]
        if outline.endswith(b"dense<"):
            outline[-1:] = b"_resource<__elided__"
            cut[len(outline)] = -1
        else:
            cut[len(outline)] = end - start + 1
            outline += b'"0x0100000000"'
        copied = at = end + 1
    return (bytes(outline) + text[copied:] if cut else text[:]), cut


def _check_brackets(name: str, code: bytes) -> None:
    if depth_of(code) > MAX_NESTING:
        depths = enumerate(accumulate(memoryview(code.translate(_STEPS)).cast("b")))
        offset = next(offset for offset, depth in depths if depth > MAX_NESTING)
        raise TosaPyError(f"this text is {TOO_DEEP}", position_at(name, code, offset))


def _check_aliases(name: str, code: bytes) -> None:
    """Aliases nest without brackets, and one that is used twice in each level doubles in each."""
    if b"#" not in code and b"!" not in code:
        return
    # Most are plain locations, one for each op, which need no look.
    parts = re.split(rb"(%b)\s*+=" % _ALIAS, re.sub(rb"#loc\d++ = loc\(''[:\d]*+\)", b"", code))
    # Alias -> its depth and its length, written out. One must be defined before its use.
    measures: dict[bytes, tuple[int, int]] = {}
    mentions = re.compile(_ALIAS).findall
    for alias, text in zip(parts[1::2], parts[2::2], strict=True):
        body = text if len(text) < _ALWAYS_SAFE else _before_the_ops(text)
        inner = [measures.get(each, (1, 32)) for each in mentions(body)]
        # A short body holds a level or so. `loc(` is no level of its own.
        own_depth = 1 if len(body) < 32 else depth_of(body)
        depth, length = own_depth, len(body)
        if inner:
            depth += max(inner)[0] - (own_depth > 1 and body.lstrip().startswith(b"loc("))
            length += sum([each[1] for each in inner])
        measures[alias] = depth, length
        if depth > MAX_NESTING or length > len(code) + MAX_EXPANSION:
            found = re.search(re.escape(alias) + rb"\s*=", code)
            problem = TOO_DEEP if depth > MAX_NESTING else TOO_WIDE
            place = position_at(name, code, found.start() if found else 0)
            raise TosaPyError(f"this text is {problem}", place)


def _before_the_ops(text: bytes) -> bytes:
    """An alias ends at the first line outside all brackets that starts like an op."""
    depth = end = 0
    for found in re.finditer(rb"\n[ \t]*+[%a-z'{]", text):
        steps = text[end : found.start()].translate(_STEPS, _NOT_BRACKETS)
        depth, end = depth + 2 * steps.count(1) - len(steps), found.start()
        if depth <= 0 and text[:end].strip():
            return text[:end]
    return text


def _check_resources(name: str, outline: bytes, cut: dict[int, int]) -> None:
    key = rb'(?:"(?P<quoted>(?:[^"\\\n]++|\\.)*+)"?|(?P<bare>[\w$.]++))'
    lengths = {}
    entries = re.compile(key + rb'(?:\s*+:\s*+(?P<hex>"0x\w*+"))?|//[^\n\r]*+')
    for found in entries.finditer(outline, outline.index(b"{-#")):
        if found["hex"]:
            # Past the quotes and `0x`, two digits make a byte, and four bytes give the alignment.
            written = cut.get(found.start("hex"), len(found["hex"]))
            lengths[found["bare"] or found["quoted"]] = (written - 4) // 2 - 4
    aliases = dict(re.findall(rb"(![\w$.-]++)\s*+=\s*+([^\n]{0,200})", outline))
    uses = rb"dense_resource\s*+<\s*+%b\s*+>\s*+:\s*+(?=(?P<type>.{0,200}))" % key
    for use in re.finditer(uses, outline):
        label = use["bare"] or use["quoted"]
        if label not in lengths or (needed := _bytes_in(use["type"], aliases)) <= lengths[label]:
            continue
        line = outline[outline.rfind(b"\n", 0, use.start()) + 1 : use.start()]
        if not line.lstrip().startswith(b"//"):
            message = short_resource(label.decode(errors="replace"), lengths[label], needed)
            raise TosaPyError(message, position_at(name, outline, use.start()))


def _bytes_in(type_: bytes, aliases: dict[bytes, bytes]) -> int:
    """The least bytes of data for the shaped type that this text starts with."""

    def resolved(text: bytes) -> bytes:
        for _ in range(MAX_NESTING):
            alias = re.match(_ALIAS, text)
            if alias is None or alias[0] not in aliases:
                break
            text = aliases[alias[0]]
        return text

    shaped = re.match(rb"\w+\s*<\s*((?:\d{1,19}\s*x\s*)*)(.*)", resolved(type_))
    if shaped is None:
        return 0
    count = math.prod(map(int, re.findall(rb"\d+", shaped[1])))
    return count * element_bytes(resolved(shaped[2]))


def element_bytes(element: bytes) -> int:
    """For the element type that this text starts with; 1 if it is unknown."""
    if element.startswith(b"index"):
        return 8
    if element.startswith(b"tf32"):
        return 3  # MLIR stores its 19 bits
    width = re.match(rb"(complex<|!quant\.\w+<)?(?:[su]?i|u|b?f)(\d{1,8})", element)
    return (int(width[2]) + 7) // 8 * (1 + (width[1] == b"complex<")) if width else 1


def short_resource(key: str, length: int, needed: int) -> str:
    return f"resource '{key}' has {max(length, 0):,} bytes, but its type needs {needed:,}"


def check_names(module: Module) -> None:
    """Refuse names of ops, attributes and symbols that are not UTF-8: the bindings fail on them."""
    for op in walk(module.operation):
        symbol = getattr(op.attributes.get("sym_name"), "value_bytes", b"")
        for name in (*raw_names(op), symbol):
            try:
                name.decode()
            except UnicodeDecodeError:
                shown = repr(name[:100]).removeprefix("b")
                raise error_at(op, f"the name {shown} is not UTF-8") from None
