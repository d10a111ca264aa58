"""Run a test in a process of its own; start `tosa-py-opt` under limits, or hold it at work."""

import functools
import multiprocessing
import resource
import signal
import subprocess
import sysconfig
from contextlib import contextmanager
from pathlib import Path

from support import ROOT

OPT = Path(sysconfig.get_path("scripts"), "tosa-py-opt")


def isolated(test):
    """Run the test in a fork, so that the rules and targets that it registers end with it."""

    @functools.wraps(test)
    def in_fork(**arguments):
        child = multiprocessing.get_context("fork").Process(target=test, kwargs=arguments)
        child.start()
        child.join()
        assert child.exitcode == 0, "see the captured standard error"

    return in_fork


def limited(**caps):
    """A `preexec_fn` for caps such as FSIZE=1000."""

    def apply():
        for name, cap in caps.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (cap, cap))

    return apply


def _default_signals():
    # A shell's background job ignores Ctrl-C, as nohup does a hang-up, and children inherit that.
    for each in (signal.SIGINT, signal.SIGHUP):
        signal.signal(each, signal.SIG_DFL)


@contextmanager
def held(source, *flags, stderr=subprocess.PIPE):
    """The process, once it has come to a `module @wait`. Closing its input lets it go on."""
    plugin = ROOT / "test" / "robustness" / "Inputs" / "waiting.py"
    arguments = [OPT, source, f"--load-pass-plugin={plugin}", "--wait", *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    with subprocess.Popen(arguments, text=True, preexec_fn=_default_signals, **pipes) as process:
        try:
            assert process.stdout.readline() == "waiting\n"
            yield process
        finally:
            process.kill()
