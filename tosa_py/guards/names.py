"""Refuse names of ops, attributes and symbols that are not UTF-8: the bindings fail on them."""

from __future__ import annotations

from tosa_py.ir.capi import raw_names
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Module


def check_names(module: Module) -> None:
    for op in walk(module.operation):
        symbol = getattr(op.attributes.get("sym_name"), "value_bytes", b"")
        for name in (*raw_names(op), symbol):
            try:
                name.decode()
            except UnicodeDecodeError:
                shown = repr(name[:100]).removeprefix("b")
                raise error_at(op, f"the name {shown} is not UTF-8") from None
