import signal

import pytest

# A shell starts a background job with Ctrl-C ignored, and the tests of interrupts need it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """pytest would skip a test whose cases come from a glob or a page that has none."""
    for mark in item.iter_markers("skip"):
        if (reason := mark.kwargs.get("reason", "")).startswith("got empty parameter set"):
            pytest.fail(reason)
