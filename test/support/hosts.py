"""Run a script under each build of the bindings, in a process of its own."""

import os
import subprocess
import sys

from support import ROOT

HOSTS = ("mlir", "torch_mlir", "iree.compiler")


def under_host(package, script, *arguments, **options):
    """The output of a script that gets the host's package as its first argument."""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    words = [sys.executable, ROOT / "test" / "embedding" / "Inputs" / script, package, *arguments]
    done = subprocess.run(words, capture_output=True, text=True, env=environment, **options)
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout
