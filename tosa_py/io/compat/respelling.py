"""Turn the TOSA ops of any LLVM's text into drafts, which every MLIR parses.

A draft is an op of an unregistered dialect in the generic form, with the operands and attributes
that the file gave it. `upgrade` makes real ops of them.

    tosa.transpose %x perms([1, 0]) :   ->   "tosa_draft.transpose"(%x) {perms = array<i32: 1, 0>} :
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from tosa_py.errors import TosaPyError
from tosa_py.io.compat.history import (
    DRAFT_DIALECT,
    ENUM_ATTRIBUTES,
    KEYWORDS,
    UNCHANGED_OPS,
    is_old,
)
from tosa_py.io.syntax.source import position_at
from tosa_py.io.syntax.tokens import (
    CLOSERS,
    COMMENT,
    STRING,
    WORD,
    Cursor,
    EditedText,
    Token,
)

# What editors and shells leave between tokens: a byte-order mark, no-break spaces, Ctrl-Z.
_LITTER = rb"\xef\xbb\xbf|\xc2\xa0|\xe2\x80[\x8b\xaf]|\x1a"
_LITTER_OR_OTHER = re.compile(rb"(%b)|%b|%b" % (_LITTER, COMMENT, STRING))
_OP_OR_OTHER = re.compile(rb'(tosa\.[\w.]++|"tosa\.[\w.]++")|%b|%b|%b' % (COMMENT, STRING, WORD))
_OLD_PAD_TYPES = re.compile(rb"^(?!.*shape)|tensor<[a-z]\w*>\s*\)", re.DOTALL)
_INTEGER_TYPES = {b"axis": b"i32"}
_ARRAY_TYPES = {b"perms": b"i32"}


@dataclass
class Respelled:
    text: EditedText
    #: False if nothing marks the text as another LLVM's, so that any fault in it is a plain fault.
    differs: bool = False
    #: True if an op is older than TOSA 1.0.
    is_old: bool = False
    faults: list[TosaPyError] = field(default_factory=list)


def respell(name: str, text: bytes, *, always: bool = False) -> Respelled | None:
    """Raises TosaPyError for a malformed op. Without `always`, None for the spelling of LLVM 22."""
    littered = text
    if not text.isascii() or b"\x1a" in text:
        text = _LITTER_OR_OTHER.sub(lambda it: b" " * len(it[1]) if it[1] else it[0], text)
    respelled = Respelled(EditedText(text), differs=always or text != littered)
    at = 0
    while found := _OP_OR_OTHER.search(text, at):
        at = found.end()
        if found[1]:
            op = _OpText(name, respelled, Token(found[0], *found.span()))
            op.respell()
            at = op.cursor.at
    if respelled.differs and respelled.faults:
        raise respelled.faults[0]
    return respelled if respelled.differs else None


class _OpText:
    """One op, from its name to the colon before its types."""

    def __init__(self, file_name: str, respelled: Respelled, name: Token) -> None:
        self.file_name, self.respelled, self.name_token = file_name, respelled, name
        self.name = name.text.strip(b'"').decode().removeprefix("tosa.")
        self.cursor = Cursor(respelled.text.original, name.end)
        self.replace = respelled.text.replace
        self.draft_name = f'"{DRAFT_DIALECT}.{self.name}"'.encode()
        self.attribute_names: set[str] = set()
        self.dictionary_is_open = False

    def respell(self) -> None:
        following = self.cursor.peek().text
        if self.name_token.text.startswith(b'"'):
            # A string before a bracket may also be the name of a location.
            inner = Cursor(self.cursor.text, self.cursor.peek().end).peek().text
            if following == b"(" and inner[:1] in (b"%", b")") and self.name not in UNCHANGED_OPS:
                self._generic_op()
        elif following in (b"=", b",", b"}"):
            pass  # the name of an attribute
        elif self.name == "cond_if":
            self._type_the_condition()
        elif self.name.startswith("variable"):
            self._variable_op()
        elif self.name not in UNCHANGED_OPS:
            self._custom_op()

    def _generic_op(self) -> None:
        self.replace(*self.name_token[1:], self.draft_name)
        self.cursor.take()
        count = self._operands()
        self.cursor.take_if(b")")
        if opener := self.cursor.take_if(b"<"):
            self.replace(*opener[1:], b"")
            self._dictionary()
            if closer := self.cursor.take_if(b">"):
                self.replace(*closer[1:], b"")
        self._finish(count)

    def _custom_op(self) -> None:
        self.replace(*self.name_token[1:], self.draft_name + b"(")
        count = self._operands()
        self._insert(b")")
        while self.cursor.peek().text[:1].isalpha() and self._keyword():
            pass
        self._finish(count)

    def _finish(self, operand_count: int) -> None:
        self._dictionary()
        if self.dictionary_is_open:
            self._insert(b"}")
        if is_old(self.name, operand_count, self.attribute_names) or self._is_old_pad():
            self.respelled.differs = self.respelled.is_old = True
        self.respelled.differs |= self.name == "cast" and "input_unsigned" in self.attribute_names

    def _is_old_pad(self) -> bool:
        types = Cursor(self.cursor.text, self.cursor.at)
        if self.name != "pad" or not (types.take_if(b":") and types.take_if(b"(")):
            return False
        start = types.at
        self.cursor.at = types.skip_to_closer().end
        return bool(_OLD_PAD_TYPES.search(types.text[start : self.cursor.at]))

    def _operands(self) -> int:
        count = 0
        while self.cursor.peek().text.startswith(b"%"):
            self.cursor.take()
            count += 1
            if self.cursor.peek().text.startswith(b"#"):
                self.cursor.take()
            if not self.cursor.take_if(b","):
                break
        return count

    def _keyword(self) -> bool:
        """`axis(1)`, `pad([0, 1])` or `mode<BILINEAR>` becomes an entry of the dictionary."""
        ahead = Cursor(self.cursor.text, self.cursor.at)
        key, opener, first = ahead.take(), ahead.take(), ahead.peek()
        if opener.text not in (b"(", b"<") or key.text == b"loc":
            return False
        self.respelled.differs = True
        self.cursor.at = opener.end
        closer = self.cursor.skip_to_closer()
        if closer.text != CLOSERS[opener.text] or first == closer:
            expected = f"{opener.text.decode()}...{CLOSERS[opener.text].decode()}"
            self._fault(key, f"expected {key.text.decode()}{expected} in 'tosa.{self.name}'")
            return False
        if key.text.decode() not in KEYWORDS:
            problem = f"'{key.text.decode()}' is no attribute in this release of MLIR"
            self._fault(key, f"cannot read 'tosa.{self.name}': {problem}")
        self._start_entry(key.start)
        self.attribute_names.add(key.text.decode())
        self.replace(*opener[1:], b" = ")
        ahead.take()
        suffix = b""
        if opener.text == b"<":
            self.replace(*first[1:], b'"%b"' % first.text.strip(b'"'))
        elif first.text == b"[":
            last = ahead.skip_to_closer()
            colon = b":" if Cursor(ahead.text, first.end).peek() != last else b""
            self.replace(*first[1:], b"array<%b%b" % (_ARRAY_TYPES.get(key.text, b"i64"), colon))
            if last.end <= closer.start:
                self.replace(*last[1:], b">")
        elif key.text in _INTEGER_TYPES and b":" not in ahead.text[first.start : closer.start]:
            suffix = b" : " + _INTEGER_TYPES[key.text]
        self.replace(*closer[1:], suffix)
        return True

    def _dictionary(self) -> None:
        """Take `{...}`, if it is next, as more entries of the op's one dictionary."""
        cursor = self.cursor
        opener = cursor.take_if(b"{")
        if opener is None:
            return
        self.replace(*opener[1:], b"")
        if cursor.peek().text != b"}":
            self._start_entry(opener.end)
        while True:
            token = cursor.take()
            key = token.text.strip(b'"').decode(errors="replace")
            self.attribute_names.add(key)
            if key in ENUM_ATTRIBUTES and cursor.take_if(b"="):
                self._enum_case(cursor.peek())
            while token.text not in (b",", b"}", b""):
                if token.text in CLOSERS:
                    cursor.skip_to_closer()
                token = cursor.take()
            if token.text != b",":
                self.replace(*token[1:], b"")
                return

    def _enum_case(self, case: Token) -> None:
        """LLVM 22 writes a bare word; LLVM 21 and before write a string."""
        if case.text.startswith(b'"'):
            self.respelled.differs = True
        elif case.text[:1].isupper():
            self.replace(*case[1:], b'"%b"' % case.text)

    def _start_entry(self, at: int) -> None:
        self.replace(at, at, b", " if self.dictionary_is_open else b"{")
        self.dictionary_is_open = True

    def _type_the_condition(self) -> None:
        """Before LLVM 22, the condition's type was not written."""
        if self._operands() == 1 and self.cursor.peek().text in (b"->", b"{"):
            self._insert(b" : tensor<i1>")
            self.respelled.differs = True

    def _variable_op(self) -> None:
        """`@v = data : type`, `@v : type` or `@v, %value : type`."""
        cursor = self.cursor
        symbol = cursor.take()
        if symbol.text in (b"public", b"private", b"nested"):
            self.respelled.differs = True
            symbol = cursor.take()
        entries = [b"name = " + symbol.text]
        if opener := cursor.take_if(b"{"):
            entries.append(cursor.text[opener.end : cursor.skip_to_closer().start].strip())
        operand = b""
        if cursor.take_if(b","):
            start = cursor.at
            self._operands()
            operand = cursor.text[start : cursor.at]
        if cursor.take_if(b"="):
            start = cursor.at
            self._type_or_attribute()
            if cursor.take_if(b":"):
                self._type_or_attribute()
            entries.append(b"initial_value = " + cursor.text[start : cursor.at])
            types = b"() -> ()"
        elif not (symbol.text.startswith(b"@") and cursor.take_if(b":")):
            self._fault(self.name_token, f"expected '@name : type' after 'tosa.{self.name}'")
            return
        elif self.name == "variable":
            entries.append(b"type = " + self._type_or_attribute())
            types = b"() -> ()"
        else:
            types = (b"(%b) -> ()" if operand else b"() -> %b") % self._type_or_attribute()
        dictionary = b", ".join(filter(None, entries))
        draft = b"%b(%b) {%b} : %b" % (self.draft_name, operand, dictionary, types)
        self.replace(self.name_token.start, cursor.at, draft)
        self.respelled.differs |= "." in self.name

    def _type_or_attribute(self) -> bytes:
        start = self.cursor.take().start
        if self.cursor.take_if(b"<"):
            self.cursor.skip_to_closer()
        return self.cursor.text[start : self.cursor.at]

    def _insert(self, text: bytes) -> None:
        self.replace(self.cursor.at, self.cursor.at, text)

    def _fault(self, token: Token, message: str) -> None:
        if not self.respelled.faults:
            place = position_at(self.file_name, self.cursor.text, token.start)
            self.respelled.faults.append(TosaPyError(message, place))
