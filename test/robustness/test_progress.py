"""Long work shows progress on a terminal, and is silent in a pipe."""

import os
import pty
import select
from contextlib import suppress

from support.processes import held

CLEAR_LINE = b"\r\x1b[K"
# Only a broken command makes a test wait this long.
PATIENCE_SECONDS = 120


def read_until(terminal, enough):
    shown = b""
    with suppress(OSError):  # the other end is closed
        while not enough(shown) and select.select([terminal], [], [], PATIENCE_SECONDS)[0]:
            shown += os.read(terminal, 1000)
    return shown


def test_shown_on_a_terminal_while_a_pipe_stays_silent(tmp_path, output):
    source = tmp_path / "in.mlir"
    source.write_text("module @wait {}")
    terminal, far_end = pty.openpty()
    # The one with the pipe starts first and ends last, so it too has worked for long enough.
    with held(source) as piped, held(source, "-o", output, stderr=far_end) as shown:
        os.close(far_end)
        assert CLEAR_LINE + b"wait ... " in read_until(terminal, lambda text: b"wait ... " in text)
        assert shown.communicate() == ("", None)
        assert read_until(terminal, lambda text: False).endswith(CLEAR_LINE)
        assert piped.communicate() == (output.read_text(), "")
    os.close(terminal)
    assert (shown.returncode, piped.returncode) == (0, 0)
