"""Weights as IREE's named parameters, which its runtime maps straight from the weights file."""

from __future__ import annotations

from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import block_ops, blocks
from tosa_py.ir.handles import Op, Type, Value
from tosa_py.ir.signature import enclosing_module, symbol_name


class Parameters:
    """One `util.global` for each key in each module."""

    def __init__(self, scope: str) -> None:
        self._scope = scope
        self._declared: list[tuple[Op, set[str]]] = []

    def load(self, builder: Builder, function: Op, key: str, type_: Type) -> Value:
        # Only IREE's own build of MLIR has its dialects.
        builder.context.allow_unregistered_dialects = True
        module, name = enclosing_module(function), f"weight_{key}"
        assert module is not None
        if name not in (symbols := self._symbols(module)):
            symbols.add(name)
            source = builder.attribute(
                f'#stream.parameter.named<"{self._scope}"::"{key}"> : {type_}'
            )
            fields = {"sym_name": name, "sym_visibility": "private", "type": type_}
            Builder(function).create("util.global", [], [], {**fields, "initial_value": source})
        symbol = builder.ir.FlatSymbolRefAttr.get(name, builder.context)
        return builder.op("util.global.load", [], type_, **{"global": symbol})

    def _symbols(self, module: Op) -> set[str]:
        for known, symbols in self._declared:
            if known == module:
                return symbols
        ops = block_ops(blocks(module)[0])
        self._declared.append((module, {symbol_name(x) for x in ops if "sym_name" in x.attributes}))
        return self._declared[-1][1]
