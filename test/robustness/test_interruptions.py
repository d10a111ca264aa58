"""Whatever stops the command, earlier files stay whole and no traceback shows."""

import os
import signal
import subprocess

import numpy as np
import pytest

from support import command
from support.processes import OPT, held, limited

FORMS = [(), ("--emit-bytecode",)]


def module(seed=0):
    """Larger than a pipe's buffer."""
    data, type_ = np.random.default_rng(seed).bytes(200_000).hex(), "tensor<200000xi8>"
    return f"""func.func @main() -> {type_} {{
      %0 = "tosa.const"() {{values = dense<"0x{data}"> : {type_}}} : () -> {type_}
      return %0 : {type_}
    }}"""


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "in.mlir"
    path.write_text(module())
    return path


def assert_untouched(output):
    assert output.read_text() == "earlier"
    assert list(output.parent.iterdir()) == [output]


def assert_one_error(done, words):
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "error: " in line, words in line) == (1, True, True), line


@pytest.mark.parametrize("form", FORMS)
def test_full_disk(source, output, form):
    done = command("tosa-py-opt", source, *form, "-o", output, preexec_fn=limited(FSIZE=50_000))
    assert_one_error(done, f"cannot write '{output}': File too large")
    assert_untouched(output)


def test_full_disk_that_shows_only_on_closing(output):
    done = command("tosa-py-opt", "-o", output, input="module {}", preexec_fn=limited(FSIZE=5))
    assert_one_error(done, "File too large")
    assert_untouched(output)


def test_full_disk_when_the_input_is_the_output(source):
    done = command("tosa-py-opt", source, "-o", source, preexec_fn=limited(FSIZE=50_000))
    assert_one_error(done, "File too large")
    assert source.read_text() == module()


def test_full_disk_keeps_the_weights_file_and_the_output(source, output, tmp_path):
    weights = tmp_path / "weights.safetensors"
    flag = f"--tosa-weights-as-inputs=file={weights}"
    assert command("tosa-py-opt", source, flag).returncode == 0
    earlier, files = weights.read_bytes(), set(tmp_path.iterdir())
    full = limited(FSIZE=300_000)
    done = command("tosa-py-opt", flag, "-o", output, input=module(seed=1), preexec_fn=full)
    assert_one_error(done, f"cannot write '{weights}'")
    assert (weights.read_bytes(), set(tmp_path.iterdir())) == (earlier, files)
    assert_untouched(output)


@pytest.mark.parametrize("flags", [*FORMS, ("-o", "/dev/full"), ("--help",)])
def test_full_device(source, flags):
    with open("/dev/full", "w") as full:
        done = subprocess.run([OPT, source, *flags], stdout=full, stderr=subprocess.PIPE, text=True)
    assert_one_error(done, "No space left on device")


@pytest.mark.parametrize("flags", [*FORMS, ("--help",)])
def test_closed_pipe_is_silent(source, flags):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    done = subprocess.run([OPT, source, *flags], stdout=writing_end, stderr=subprocess.PIPE)
    os.close(writing_end)
    assert (done.returncode, done.stderr) == (1, b"")


def test_closed_pipe_for_dumps_keeps_the_output(source, output):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    flags = ("--cse", "--mlir-print-ir-after-all", "-o", output)
    done = subprocess.run([OPT, source, *flags], stderr=writing_end)
    os.close(writing_end)
    assert done.returncode == 1
    assert_untouched(output)


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_writes_its_file_without_a_standard_stream(source, output, descriptor):
    done = command("tosa-py-opt", source, "-o", output, preexec_fn=lambda: os.close(descriptor))
    assert (done.returncode, done.stderr) == (0, "")
    assert "@main" in output.read_text()


def test_no_standard_output_to_write_to(source):
    assert_one_error(command("tosa-py-opt", source, preexec_fn=lambda: os.close(1)), "")


@pytest.fixture
def half_done(source, output):
    """The command, with the first part of its output written and the second to come."""
    source.write_text(f"{module()}\n// -----\nmodule @wait {{}}")
    with held(source, "--split-input-file", "-o", output) as process:
        yield process


def test_left_alone_it_replaces_the_output(half_done, output):
    assert output.read_text() == "earlier"
    assert half_done.communicate() == ("", "")
    assert "module @wait" in output.read_text()
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_interrupted(half_done, output, name):
    half_done.send_signal(getattr(signal, name))
    assert half_done.communicate() == ("", "tosa-py-opt: error: interrupted\n")
    assert half_done.returncode == 1
    assert_untouched(output)


def test_killed(half_done, output):
    half_done.kill()
    assert half_done.wait() == -signal.SIGKILL
    assert_untouched(output)


def test_a_pass_of_mlir_stops_at_once(source, output, tmp_path):
    """This one blocks as it prints the module into a pipe that nobody reads."""
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    process = subprocess.Popen(
        [OPT, source, f"--snapshot-op-locations=filename={pipe}", "-o", output]
    )
    with pipe.open("rb"):
        process.terminate()
        assert process.wait(timeout=60) == -signal.SIGTERM
    assert_untouched(output)
