"""The exit code is never green or red by accident."""

import json
import os
import shutil

import pytest

from support import PRELOADS, ROOT, Run, builds, cases, python_of, rankdiff

QUICK = ["--backend", "gloo", "--shrink", 0]
UNSTEADY = ["--preload", PRELOADS / "unsteady.py"]

OWN_CASES = """
import torch, torch.distributed as dist, rankdiff

@rankdiff.case(expect=torch.full([25], 2.0))
def misses_in_two_attempts_of_three(rank, mesh, device):
    dist.all_reduce(ones := torch.ones(25))
    return ones

@rankdiff.case(mesh=1)
def always_raises(rank, mesh, device):
    return a_name_that_is_not_defined
"""


def all_reduce(count):
    return f"collective/world=2/op=all_reduce/shape={count}/values=small"


def interpreter(path, environment=""):
    path.write_text(f'#!/bin/sh\n{environment} exec "{python_of("2.14.1")}" "$@"\n')
    path.chmod(0o755)
    return path


def edited(run, folder, change):
    shutil.copytree(run.folder, folder)
    report = json.loads((folder / "report.json").read_text())
    change(report)
    (folder / "report.json").write_text(json.dumps(report))
    return folder


@pytest.fixture(scope="module")
def good_bad_bad(tmp_path_factory):
    folder = tmp_path_factory.mktemp("row")
    good, bad = interpreter(folder / "good"), interpreter(folder / "bad", "BAD=1")
    row = ["--python", f"good={good}", "--python", f"bad={bad}", "--python", f"still={bad}"]
    return Run(folder / "run", *row, *cases(all_reduce(2)), *QUICK, *UNSTEADY)


def test_wrong_bits_in_any_attempt_are_the_result(tmp_path):
    (tmp_path / "own.py").write_text(OWN_CASES)
    ids = [*map(all_reduce, [21, 22, 23, 24]), "user/name=misses_in_two_attempts_of_three"]
    flags = [*QUICK, *UNSTEADY, "--jobs", 1, "--user-cases", tmp_path / "own.py"]
    run = Run(
        tmp_path / "run", *builds("2.14.1"), *cases(*ids), *flags, env={**os.environ, "COUNTERS": tmp_path}
    )
    assert [result["case"] for result in run.results if result["status"] != "mismatch"] == [all_reduce(21)]
    assert (run.code, len(run.results), run.findings("flaky")) == (1, 5, [])


def test_a_regression_that_two_builds_have_is_confirmed_against_the_good_one(good_bad_bad):
    (finding,) = good_bad_bad.findings("regression", "still")
    assert (good_bad_bad.code, finding["baseline"], finding["began"]) == (1, "good", "bad")
    assert (finding["confirmed"], finding["confirmation"]) == (
        True,
        "its script passes on good and fails on still",
    )


def test_a_stored_run_stands_for_the_build_that_gated_under_any_revision(good_bad_bad, tmp_path):
    def gate_the_good_one(report):
        report["specification"] += 1
        report["revisions"] = {"cast": 99}
        for cell in report["cells"]:
            cell["build"]["gates"] = cell["build"]["label"] == "good"

    assert rankdiff("diff", good_bad_bad.folder, good_bad_bad.folder).returncode == 0
    done = rankdiff("diff", edited(good_bad_bad, tmp_path / "old", gate_the_good_one), good_bad_bad.folder)
    assert (done.returncode, "REGRESSION  good -> still" in done.stdout) == (1, True)


def test_a_comparison_without_a_shared_case_is_not_a_pass(good_bad_bad):
    done = rankdiff("diff", good_bad_bad.folder, ROOT / "reports/samples/history-1/nights/2026-12-29T0719")
    assert (done.returncode, "no case ran in both" in done.stdout) == (3, True)


def test_a_history_that_the_first_release_kept_still_finds_a_regression(tmp_path):
    history = shutil.copytree(ROOT / "reports/samples/history-1", tmp_path / "history")
    bad = interpreter(tmp_path / "bad", "BAD=1")
    done = rankdiff("run", "--history", history, "--python", bad, *cases(all_reduce(3)), *QUICK, *UNSTEADY)
    (finding,) = json.loads((history / "latest/report.json").read_text())["findings"]
    assert (done.returncode, finding["kind"], finding["baseline"]) == (1, "regression", "2.14.1")
    assert finding["confirmation"].endswith("the baseline is stored, so it was not checked there")
    nights = json.loads((history / "site/trend.json").read_text())["nights"]
    assert [night["verdict"] for night in nights] == ["ok", "fail"]


def test_resume_takes_only_the_same_work(good_bad_bad, tmp_path):
    (tmp_path / "patch.py").write_text("import helper\n")
    (tmp_path / "helper.py").write_text("VALUE = 1\n")
    first, other = interpreter(tmp_path / "first"), interpreter(tmp_path / "other")
    same = ["--out", "run", *cases(all_reduce(2)), *QUICK, "--preload", "patch"]
    baseline = ["--baseline", good_bad_bad.folder]

    def refusal(*flags):
        done = rankdiff("run", *same, "--resume", *flags, cwd=tmp_path)
        assert done.returncode == 2
        return done.stderr

    assert rankdiff("run", *same, "--python", first, *baseline, cwd=tmp_path).returncode == 0
    report = (tmp_path / "run/report.json").read_text()
    assert "another baseline" in refusal("--python", first)
    assert "another installation" in refusal("--python", other, *baseline)
    (tmp_path / "helper.py").write_text("VALUE = 2\n")
    assert "a module of yours" in refusal("--python", first, *baseline)
    assert (tmp_path / "run/report.json").read_text() == report


def test_the_users_own_failures_are_not_inherited(tmp_path):
    (tmp_path / "own.py").write_text(OWN_CASES)
    ids = cases(all_reduce(2), "user/mesh=1/name=always_raises")
    flags = [*builds("2.14.1"), *ids, *QUICK, *UNSTEADY, "--blame", "--user-cases", tmp_path / "own.py"]
    run = Run(tmp_path / "run", *flags, env={**os.environ, "BAD": "1"})
    again = rankdiff("diff", run.folder, run.folder)
    assert (again.returncode, again.stdout.splitlines()[0]) == (1, "FAIL        2 failures in 2.14.1")

    (tmp_path / "waivers.toml").write_text(
        """
        [[defect]]
        id = "ours"
        reason = "We know."
        when = ["suite=user name=always_raises", "op=all_reduce"]
        statuses = ["error", "mismatch"]
        symptoms = ["NameError", "wrong values"]
        """
    )
    assert rankdiff("diff", run.folder, run.folder, "--waive", tmp_path / "waivers.toml").returncode == 0


def test_a_suite_whose_api_is_absent_is_not_a_pass(tmp_path):
    (tmp_path / "hide.py").write_text("import sys\nsys.modules['torch.distributed.tensor'] = None\n")
    ids = cases("redistribute", all_reduce(2))
    run = Run(tmp_path / "run", *builds("2.14.1"), *ids, *QUICK, "--preload", tmp_path / "hide.py")
    assert run.code == 3
    assert run.report["not_run"][0].startswith("no redistribute case could be checked")


@pytest.mark.slow
def test_a_checkpoint_that_another_python_cannot_read_is_blamed_on_the_environment(tmp_path):
    case = "fsdp/mesh=2/shape=1x1x1/wrapper=fully_shard/checkpoint=builds"
    run = Run(tmp_path, *builds("2.14.1", "2.12.1"), *cases(case), *QUICK)
    (finding,) = run.findings("regression")
    assert (run.code, finding["blame"], finding["confirmed"]) == (1, "environment", True)
    assert "also differ in Python (3.13" in run.stdout
