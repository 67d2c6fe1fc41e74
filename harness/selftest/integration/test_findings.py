"""From failing cases to findings, with faults planted in a real build."""

import math
import re
import shlex
import subprocess
import sys

import pytest

from support import ROOT, Run, builds, cases, keys_of, planted, python_of, rankdiff, run_scripts


def size_of(case):
    keys = keys_of(case)
    return [
        math.prod(map(int, text.split("x"))) for text in (keys.get("mesh") or keys["world"], keys["shape"])
    ]


def patched(tmp_path, source, *arguments):
    (tmp_path / "patch.py").write_text(
        "import torch, torch.distributed as dist\nstock = dist.all_reduce\n" + source
    )
    return Run(
        tmp_path / "run",
        *builds("2.14.1"),
        "--backend",
        "gloo",
        "--preload",
        tmp_path / "patch.py",
        *arguments,
    )


@pytest.fixture(scope="module")
def two_faults(tmp_path_factory):
    selectors = ["collective/op=all_reduce/world=2", "to_local/mesh=3", "local_map/mesh=3"]
    faults = planted("all_reduce_f64_in_f32", "to_local_ignores_grad_placements")
    return Run(tmp_path_factory.mktemp("run"), *selectors, *builds("2.14.1"), "--backend", "gloo", *faults)


def test_two_unrelated_faults_are_two_small_findings(two_faults):
    narrow, deaf = sorted(two_faults.unknown(), key=lambda finding: finding["minimal"])
    assert narrow["title"].startswith("all_reduce gives a wrong result")
    assert "dtype=f64" in narrow["condition"]
    assert narrow["model"] == "a narrower type (f32)"
    assert deaf["minimal"].startswith("to_local/")
    assert "grad!=none" in deaf["condition"]
    for finding in (narrow, deaf):
        ranks, elements = size_of(finding["minimal"])
        assert ranks <= 2
        assert elements <= 4
        assert finding["repeatability"] == "always"
        assert f"python {two_faults.folder}/{finding['repro']}" in two_faults.stdout


def test_a_script_runs_by_itself_and_is_in_its_bug_report(two_faults):
    (finding,) = (one for one in two_faults.unknown() if one["minimal"].startswith("collective/"))
    script = two_faults.folder / finding["repro"]
    done = subprocess.run([python_of("2.14.1"), script], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "is WRONG\n  expected" in done.stdout
    assert (
        subprocess.run([sys.executable, script], capture_output=True, check=False).returncode == 2
    )  # no torch
    report = (two_faults.folder / finding["bug_report"]).read_text()
    folder_of_preloads = str(ROOT / "harness/selftest/detection")
    assert script.read_text().replace(folder_of_preloads, ".") in report
    assert str(ROOT) not in report
    assert re.search(r"(?s)### 🐛 Describe the bug.*expected: .*actual: .*\n> .*### Versions", report)
    assert "- Affected: 2.14.1" in report


def test_a_pasted_waiver_lets_through_its_own_finding_and_no_other(two_faults, tmp_path):
    waived, other = two_faults.unknown()
    shown = re.search(r"--waive FILE:\n((?: {14}.*\n)+)", two_faults.stdout)[1]
    (tmp_path / "waivers.toml").write_text(shown)
    flags = [*shlex.split(two_faults.report["rerun"])[2:], "--waive", tmp_path / "waivers.toml"]
    again = Run(tmp_path / "again", *flags, "--shrink", 0)
    assert {result["case"] for result in again.results} == {*waived["case_ids"], *other["case_ids"]}
    assert {result["case"] for result in again.results if "known" in result} == set(waived["case_ids"])
    assert again.code == 1


def test_diff_groups_as_the_run_did(two_faults):
    stdout = rankdiff("diff", two_faults.folder, two_faults.folder).stdout
    assert stdout.count("FAILURE") == 2
    assert all(finding["minimal"] in stdout for finding in two_faults.unknown())


@pytest.mark.slow
def test_a_crash_and_a_hang_are_located_and_reproduced(tmp_path):
    ids = ["collective/world=3/op=all_to_all/dtype=i8", "collective/op=reduce/shape=1"]
    faults = planted("all_to_all_i8_crashes", "reduce_of_one_element_hangs")
    run = Run(tmp_path, *cases(*ids), *builds("2.14.1"), *faults, "--timeout", 2)
    crash, hang = sorted(run.unknown(), key=lambda finding: finding["status"])
    assert crash["minimal"] == "collective/world=2/op=all_to_all/dtype=i8/shape=1"
    assert "rank 0 waits in reduce (distributed_c10d.py" in hang["diagnosis"]
    assert "rank 1 waits in <lambda> (collective_faults.py" in hang["diagnosis"]
    script = run.scripts([hang])[0]
    script.write_text(script.read_text().replace("dump_traceback_later(30", "dump_traceback_later(2"))
    died, hung = run_scripts("2.14.1", run.scripts([crash, hang]))
    assert (died[0], hung[0]) == (1, 1)
    assert "FAIL: a rank ended with -11" in died[1]
    assert "Timeout (0:00:02)" in hung[1]


@pytest.mark.slow
def test_a_case_that_fails_only_after_another_names_it(tmp_path):
    source = (
        "seen = []\n"
        "def all_reduce(tensor, **options):\n"
        "    seen.append(tensor.numel())\n"
        "    stock(tensor, **options)\n"
        "    if tensor.numel() == 9 and 3 in seen: tensor.zero_()\n"
        "dist.all_reduce = all_reduce\n"
    )
    run = patched(tmp_path, source, "--jobs", 1, *cases(*(f"collective/shape={n}" for n in range(1, 10))))
    (finding,) = run.report["findings"]
    assert (finding["kind"], finding["repeatability"]) == ("failure", "after")
    assert finding["after"] == "collective/world=2/op=all_reduce/shape=3"


@pytest.mark.slow
def test_a_case_that_fails_now_and_then_is_flaky(tmp_path):
    source = (
        "def all_reduce(tensor, **options):\n"
        "    stock(tensor, **options)\n"
        "    if dist.get_rank() == 0:\n"
        f"        with open('{tmp_path}/calls', 'a') as calls:\n"
        "            if calls.tell() % 3 < 2: tensor.zero_()\n"
        "            calls.write('x')\n"
        "dist.all_reduce = all_reduce\n"
    )
    (finding,) = patched(tmp_path, source, *cases("collective")).report["findings"]
    assert finding["repeatability"] == "flaky"


def test_another_order_of_reduction_is_drift(tmp_path):
    source = (
        "def all_reduce(tensor, **options):\n"
        "    terms = [torch.empty_like(tensor) for _ in range(3)]\n"
        "    dist.all_gather(terms, tensor)\n"
        "    tensor.copy_(terms[0] + terms[1] + terms[2])\n"
        "dist.all_reduce = all_reduce\n"
    )
    case = cases("collective/world=3/dtype=bf16/shape=60/values=rounding")
    stock = Run(tmp_path / "stock", *case, *builds("2.14.1"))
    run = patched(tmp_path, source, *case, "--baseline", stock.folder)
    (finding,) = run.report["findings"]
    assert (finding["kind"], run.code) == ("drift", 0)
    assert finding["diagnosis"].endswith("and is now (1+0)+2")


@pytest.mark.slow
def test_the_score_counts_what_is_proved_and_caught():
    names = ["broadcast_i64_in_i32", "distribute_ignores_source"]
    done = subprocess.run([ROOT / "ci/detection-score", *names], capture_output=True, text=True, check=False)
    assert done.stdout.endswith("smoke catches 2 of 2 (100.0%)\nnightly catches 2 of 2 (100.0%)\n"), (
        done.stderr
    )
