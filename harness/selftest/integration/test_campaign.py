"""A short form of the fault campaign. test_supervision.py and test_builds.py have further kinds."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_no_fault_wedges_a_run_loses_a_result_or_passes_falsely():
    if subprocess.run(["unshare", "--mount", "--net", "--map-root-user", "true"], check=False).returncode:
        pytest.skip("this user cannot make namespaces")
    campaign = [sys.executable, "-B", Path(__file__).parent / "campaign.py", "ranks", "disk"]
    done = subprocess.run(
        [*campaign, "--rounds", "1", "--repeats", "1"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.splitlines()[-1].split()[0]) == 6
