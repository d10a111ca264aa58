"""A compiled function owns its memory and its threads."""

import gc
import subprocess
import sys
import threading

import numpy as np
import pytest

import tosa_py
from support import parse
from support.single_ops import single_op

_DELAY = """tosa.variable @last = dense<0.0> : tensor<2xf32>
  func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
    %before = tosa.variable_read @last : tensor<2xf32>
    tosa.variable_write @last, %x : tensor<2xf32>
    %now = tosa.variable_read @last : tensor<2xf32>
    return %before, %now : tensor<2xf32>, tensor<2xf32> }"""


def test_a_variable_is_neither_an_input_nor_a_result():
    module = parse(_DELAY)
    delay, x = tosa_py.compile(module), np.float32([1, 2])
    for array in (*delay(x), x):
        array[:] = 99
    assert delay(x)[0].tolist() == [1, 2]
    assert tosa_py.compile(module)(x)[0].tolist() == [0, 0]


@pytest.mark.parametrize("element", ["i8", "i4"])
def test_results_that_are_an_argument_a_constant_or_each_other(element):
    type_ = f"tensor<2x{element}>"
    types = ", ".join([type_] * 4)
    compiled = tosa_py.compile(
        parse(f"""func.func @main(%x: {type_}) -> ({types}) {{
          %c = "tosa.const"() {{values = dense<[3, 4]> : {type_}}} : () -> {type_}
          return %x, %x, %c, %c : {types} }}""")
    )
    x = np.int8([1, 2])
    for _ in range(2):
        for result, expected in zip(compiled(x), ([1, 2], [1, 2], [3, 4], [3, 4]), strict=True):
            assert result.tolist() == expected
            result[:] = 0


def test_threads_end_with_the_function():
    x, before = np.ones(100_000, np.float32), set(threading.enumerate())
    compiled = tosa_py.compile(single_op("abs", [x], "100000xf32"), threads=3)
    compiled(x)
    helpers = set(threading.enumerate()) - before
    assert len(helpers) == 2
    del compiled
    gc.collect()
    for thread in helpers:
        thread.join(60)
        assert not thread.is_alive()


_SETUP = """
import os, signal, sys, threading, time, weakref, numpy as np, tosa_py
module = tosa_py.read_module(sys.argv[1])
x = np.full(100_000, -2, np.float32)
"""
_FORKS = """
compiled = tosa_py.compile(module, threads=2)
def keep_calling():
    while True:
        compiled(x)
threading.Thread(target=keep_calling, daemon=True).start()
for _ in range(5):
    time.sleep(0.01)
    if not os.fork():
        signal.alarm(60)
        own = x.copy()
        is_right, input_ = (compiled(own) == 2).all(), weakref.ref(own)
        del own
        while input_() is not None:
            time.sleep(0.001)
        os._exit(int(not is_right))
    assert os.wait()[1] == 0
print("right")
"""
_LATE_THREAD = """
early = tosa_py.compile(module, threads=2)
def serve():
    threading.main_thread().join()
    assert (early(x) == 2).all() and (tosa_py.compile(module, threads=2)(x) == 2).all()
    print("right")
threading.Thread(target=serve).start()
"""


@pytest.mark.parametrize("script", [_FORKS, _LATE_THREAD], ids=["fork in a call", "late thread"])
def test_calls_in_another_process_or_thread(script, tmp_path):
    path = tmp_path / "abs.mlir"
    path.write_text(str(single_op("abs", [np.ones(100_000, np.float32)], "100000xf32")))
    done = subprocess.run([sys.executable, "-c", _SETUP + script, path], capture_output=True)
    assert (done.stdout, done.returncode) == (b"right\n", 0), done.stderr
