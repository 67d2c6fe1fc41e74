"""The main job, on three real releases. CI runs all suites on the last, and those that changed on all."""

import re
import statistics

import pytest

from support import (
    RELEASES,
    RUNS_ALL,
    Run,
    builds,
    in_ci,
    known_defects,
    numbers,
    rankdiff,
    run_scripts,
    scripts_that_fail,
    suites_but,
)

RAW_GROUP_BREAKS = {
    "raw_group_all_gather_into_tensor",
    "raw_group_reduce_scatter_tensor",
    "raw_group_all_to_all_single",
}


# A suite that is named must run, and these builds have no torchao. Those with a twin are tested apart.
LEFT_OUT = ["train", "operator", "sequence", "float8_linear", "nccl", "user"]
CALLS = in_ci(*suites_but(*LEFT_OUT))
# With a key, a selector also takes what smoke leaves out. The audit of the entries needs that.
BASE_SET = [f"{suite}/seed=0" for suite in suites_but(*LEFT_OUT, "cast", "scaled_mm", "fsdp", "names")]
CALLS_OF_SEVERAL_RANKS = in_ci(*suites_but(*LEFT_OUT, "cast", "scaled_mm"), "--shard", "1/12")
ON_GLOO = ["--backend", "gloo", "--shrink", 900]


@pytest.fixture(scope="module")
def upgrades(tmp_path_factory):
    changed = ["collective/group=raw", "cast/to=e4m3fn", "redistribute/backward_dtype=bf16"]
    folder = tmp_path_factory.mktemp("upgrades")
    return Run(folder, *in_ci(*changed), *builds(*RELEASES), *ON_GLOO, "--world", "1,2")


@pytest.fixture(scope="module")
def smoke(tmp_path_factory, request):
    if RUNS_ALL:
        return request.getfixturevalue("upgrades")
    return Run(
        tmp_path_factory.mktemp("smoke"), *CALLS, *BASE_SET, *builds("2.14.1"), *ON_GLOO, "--world", "1,2"
    )


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    return Run(folder, *CALLS_OF_SEVERAL_RANKS, *builds("2.14.1"), *ON_GLOO, "--world", "3,4")


def known(findings):
    return {finding.get("known") for finding in findings}


def test_the_raw_group_breaks_come_and_go(upgrades):
    in_training = {"fully_shard_group_called_again", "tensor_parallel_width_one"} if RUNS_ALL else set()
    regressions = [
        f for f in upgrades.findings("regression", "2.13.0") if not f["minimal"].startswith("operator")
    ]
    assert known(regressions) == RAW_GROUP_BREAKS | in_training
    assert known(upgrades.findings("fixed", "2.14.1")) >= RAW_GROUP_BREAKS


def test_backward_dtype_is_fixed_in_2_13(upgrades):
    assert "backward_dtype_ignored" in known(upgrades.findings("fixed", "2.13.0"))


def test_the_change_in_overflow_is_one_drift_finding(upgrades):
    (drift,) = [
        finding for finding in upgrades.findings("drift", "2.13.0") if finding["minimal"].startswith("cast/")
    ]
    assert drift["minimal"] == "cast/from=f32/to=e4m3fn/input=464.00003"
    assert drift["diagnosis"] == "before, f32 464.00003 becomes nan; now f32 464.00003 becomes 448"


def test_each_drift_says_what_changed(upgrades):
    drifts = upgrades.findings("drift")
    assert [finding["title"] for finding in drifts if "differences" not in finding] == []
    of_cast = next(one for one in drifts if one["minimal"] == "cast/from=f32/to=e4m3fn/input=464.00003")
    first = of_cast["differences"][0]
    assert (first["what"], first["before"][:10], first["after"]) == ("bits", "nan (0x7f)", "448 (0x7e)")


def first_suspects(run, defect):
    (finding,) = (one for one in run.findings("regression", "2.13.0") if one.get("known") == defect)
    return {suspect["name"]: suspect["diff"] for suspect in finding["suspects"][:3]}


def test_the_function_that_calls_the_missing_method_is_a_first_suspect(upgrades):
    diff = first_suspects(upgrades, "raw_group_all_to_all_single")["all_to_all_single"]
    assert re.search(r"(?s)\n- +work = group.alltoall_base\(.*\n\+ +work = group.all_to_all_single\(", diff)
    assert "all_gather_single" in first_suspects(upgrades, "raw_group_all_gather_into_tensor")


@pytest.mark.slow
def test_so_are_those_behind_the_regressions_of_fully_shard_and_of_a_vector_times_a_matrix(upgrades):
    assert "FSDPState._force_complete_incomplete_states" in first_suspects(
        upgrades, "fully_shard_group_called_again"
    )
    assert "OpDispatcher._dispatch_fast_path_python_tail" in first_suspects(
        upgrades, "in_place_view_keeps_shape"
    )


def test_coverage_counts_the_changed_functions_that_cases_enter(upgrades):
    coverage = upgrades.report["coverage"]
    missed = {function["name"] for function in coverage["missed"]}
    assert (coverage["trusted"], coverage["build"]) == ("2.12.1", "2.14.1")
    assert 0 < coverage["entered"] == coverage["changed"] - len(coverage["missed"])
    assert "all_to_all_single" not in missed
    assert any("symmetric_memory" in function["file"] for function in coverage["missed"])
    assert f"cases entered {coverage['entered']} of the {coverage['changed']} functions" in upgrades.stdout


def test_each_defect_is_followed_through_the_releases(upgrades):
    by_id = {
        upgrades.report["findings"][one["finding"]].get("known"): one for one in upgrades.report["defects"]
    }
    raw = by_id["raw_group_all_gather_into_tensor"]
    assert (raw["states"], raw["began"], raw["fixed"]) == (
        ["absent", "present", "absent"],
        "2.13.0",
        "2.14.1",
    )
    assert by_id["backward_dtype_ignored"]["states"] == ["present", "absent", "absent"]
    assert raw["change"] == "without group=raw"


def test_without_torchao_its_suite_is_skipped_with_advice(tmp_path):
    run = Run(
        tmp_path, *builds("2.14.1"), "--backend", "gloo", "--world", 1, "--shard", "1/20", "--shrink", 0
    )
    assert {r["status"] for r in run.results if r["case"].startswith("float8_linear/")} == {"skipped"}
    assert "the build has no torchao; add it with 'pip install torchao'" in run.stdout
    assert run.code == 0


def test_every_failure_is_a_known_defect(smoke, wide, upgrades):
    results = smoke.results + wide.results + upgrades.results
    failures = [r for r in results if r["status"] in ("mismatch", "error", "crash", "timeout")]
    assert [result["case"] for result in failures if "known" not in result] == []
    assert smoke.findings("flaky") + wide.findings("flaky") == []
    assert (smoke.code, wide.code) == (0, 0)


@pytest.mark.parametrize(
    "release", [*(pytest.param(r, marks=pytest.mark.slow) for r in RELEASES[:-1]), RELEASES[-1]]
)
def test_every_script_shows_its_finding(smoke, release):
    findings = smoke.findings("failure", release) + smoke.findings("regression", release)
    assert 20 <= len(findings) <= (200 if RUNS_ALL else 90)
    assert statistics.median(len(script.read_text().splitlines()) for script in smoke.scripts(findings)) <= 60
    assert {finding["repeatability"] for finding in findings} == {"always"}
    fails = scripts_that_fail(release, smoke.scripts(findings))
    assert [finding["title"] for finding, failed in zip(findings, fails) if not failed] == []


@pytest.mark.slow
def test_so_do_the_scripts_of_defects_that_need_more_ranks(smoke, wide):
    findings = [f for f in wide.findings("failure") if f["known"] not in known(smoke.report["findings"])]
    assert findings
    assert scripts_that_fail("2.14.1", wide.scripts(findings)) == [True] * len(findings)


def test_the_scripts_of_regressions_pass_on_the_good_build(upgrades):
    scripts = upgrades.scripts(upgrades.findings("regression", "2.13.0"))
    assert [code for code, _ in run_scripts("2.12.1", scripts)] == [0] * max(
        len(scripts), len(RAW_GROUP_BREAKS)
    )


def test_known_defects_are_listed_and_none_is_stale_or_over_broad(smoke):
    assert "KNOWN       2.14.1" in smoke.stdout
    assert "entry_notes" not in smoke.report


def test_most_cases_pass(smoke):
    for release in RELEASES if RUNS_ALL else RELEASES[-1:]:
        results = smoke.results_of(release)
        assert sum(result["status"] == "pass" for result in results) > max(2000, len(results) / 2)


@pytest.mark.slow
def test_the_generators_reach_every_known_defect(smoke, wide, tmp_path):
    """What smoke misses, nightly must find."""
    selectors = [
        "collective/invalid=size/entry=method",
        "collective/layout=strided/world=2/shape=5x3",
        "collective/dim=-2",
    ]
    rare = Run(
        tmp_path / "rare",
        *selectors,
        "--tier",
        "nightly",
        *builds("2.14.1"),
        "--backend",
        "gloo",
        "--world",
        "2,3",
    )
    old = Run(
        tmp_path / "old",
        "collective/group=sub/entry=nn",
        *builds("2.12.1"),
        "--backend",
        "gloo",
        "--world",
        "3",
    )
    assert (rare.code, old.code) == (0, 0)
    assert known(smoke.results + wide.results + rare.results + old.results) - {None} == {
        defect["id"]
        for defect in known_defects()
        if "package" not in defect
        and "same_cause_as" not in defect
        and "operator" not in defect["suites"]
        and numbers(defect.get("fixed", "99")) > numbers(RELEASES[0])
        and numbers(defect.get("since", "0")) <= numbers(RELEASES[-1])
    }


@pytest.mark.slow
def test_a_build_agrees_with_itself(smoke, tmp_path):
    run = Run(tmp_path, *builds("2.14.1", "2.14.1"), "--shard", "1/10", "--baseline", smoke.folder)
    assert run.code == 0
    assert {finding["kind"] for finding in run.report["findings"]} == {"failure"}
    assert len({cell["id"] for cell in run.report["cells"]}) == len(run.report["cells"])
    assert rankdiff("diff", smoke.folder, run.folder).returncode == 0
    assert rankdiff("diff", smoke.folder, run.folder, "--strict").returncode == 1
