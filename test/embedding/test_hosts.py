"""`tosa_py.run` and a host's PassManager, under each build of the bindings."""

import pytest

from support.hosts import HOSTS, under_host
from support.spellings import INPUTS

SCENARIOS = [
    "in_place",
    "with_mlirs_passes_on_threads",
    "between_the_hosts_passes",
    "in_a_manager_for_one_function",
    "a_manager_inside_a_manager_loads_dialects",
    "a_pipeline_as_one_pass",
    "failures_are_the_hosts_errors",
    "ctrl_c_in_run_stays_an_interrupt",
    "invalid_ir_on_threads_is_an_error",
    "warnings_reach_python",
    "patterns_apply_and_fail_cleanly",
    "reads_every_spelling",
    "no_second_mlir",
]


@pytest.mark.parametrize("host", HOSTS)
def test_scenarios(host):
    assert under_host(host, "scenarios.py", INPUTS, *SCENARIOS).split() == SCENARIOS
