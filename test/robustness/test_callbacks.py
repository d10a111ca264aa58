"""A Ctrl-C that arrives while MLIR's C++ runs is not lost in the callback that comes next."""

import _thread
from functools import partial
from operator import call
from types import SimpleNamespace

import pytest

from support import parse
from tosa_py.ir import capi
from tosa_py.ir.graph import walk


def after_ctrl_c(native, *arguments):
    """No Python code runs between the two calls, so the interrupt waits for a callback."""
    list(map(call, [_thread.interrupt_main, partial(native, *arguments)]))


def test_writing_bytecode(monkeypatch):
    module = parse("")
    write = partial(after_ctrl_c, capi._library("mlir").mlirOperationWriteBytecode)
    monkeypatch.setattr(
        capi, "_library", lambda _: SimpleNamespace(mlirOperationWriteBytecode=write)
    )
    with pytest.raises(KeyboardInterrupt):
        capi.stream_bytecode(module.operation, lambda *_: None)


def test_walking(monkeypatch):
    module = parse("")
    op_class = type(module.operation)
    native = op_class.walk
    monkeypatch.setattr(op_class, "walk", lambda *arguments: after_ctrl_c(native, *arguments))
    with pytest.raises(KeyboardInterrupt):
        walk(module.operation)
