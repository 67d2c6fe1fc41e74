"""`run --for` on a real build: it finds what the tier lacks, and a kill loses nothing."""

import json
import re
import signal

import pytest

from support import Run, builds, outcomes, python_of, rankdiff, start, wait_until

SELECTOR = "collective/world=2/op=all_reduce/entry=function/group=default"
SEARCHING = """
import os, torch, torch.distributed as dist
stock = dist.all_reduce
def all_reduce(tensor, *arguments, **options):
    result = stock(tensor, *arguments, **options)
    if os.environ.get("FAULTY") and result is None and tensor.dtype == torch.float32:
        with open({results!r}) as results:
            if '"searched"' in results.read():
                tensor.add_(1)
    return result
dist.all_reduce = all_reduce
"""


def with_late_fault(folder, *labels):
    """The last build goes wrong only once the search has begun, so that the tier cannot find it."""
    (folder / "fault.py").write_text(SEARCHING.format(results=str(folder / "run/results.jsonl")))
    tables = [f'[[build]]\nlabel = "{label}"\npython = "{python_of("2.14.1")}"\n' for label in labels]
    (folder / "rankdiff.toml").write_text(
        'preload = "fault.py"\n' + "".join(tables) + "env = { FAULTY = 1 }\n"
    )
    return [SELECTOR, "--backend", "gloo", "--shrink", 0]


def test_a_failure_is_tried_on_the_trusted_build_and_is_a_regression(tmp_path):
    flags, folder = with_late_fault(tmp_path, "old", "new"), tmp_path / "run"
    results = folder / "results.jsonl"
    with start("run", "--out", folder, *flags, "--for", "1h", "--jobs", 1, cwd=tmp_path) as process:
        try:
            wait_until(
                lambda: (
                    results.exists() and re.search('"mismatch"(?!.*"known").*"searched"', results.read_text())
                )
            )
        finally:
            process.send_signal(signal.SIGINT)
    searched = [line for line in map(json.loads, results.read_text().splitlines()) if line.get("searched")]
    assert set(rankdiff("list", SELECTOR).stdout.split()).isdisjoint(line["case"] for line in searched)
    findings = json.loads((folder / "report.json").read_text())["findings"]
    regressions = {(f["baseline"], f.get("searched")) for f in findings if f["kind"] == "regression"}
    assert (process.returncode, regressions) == (1, {("old", True)})


@pytest.mark.slow
def test_without_the_trusted_build_a_failure_is_only_reported(tmp_path):
    run = Run(tmp_path / "run", *with_late_fault(tmp_path, "alone"), "--for", "5s", cwd=tmp_path)
    assert (run.code, {finding.get("searched") for finding in run.unknown()}) == (0, {True})
    assert "does not fail the run" in run.stdout and "nothing new is wrong" not in run.stdout


@pytest.mark.slow
def test_a_killed_search_resumes_and_the_next_night_begins_with_its_useful_cases(tmp_path):
    flags = [
        "redistribute/mesh=2/order=0/compile=none",
        *builds("2.14.1"),
        "--backend",
        "gloo",
        "--shrink",
        0,
    ]
    results = tmp_path / "run/results.jsonl"
    with start("run", "--out", tmp_path / "run", *flags, "--for", "1h") as process:
        try:
            wait_until(lambda: results.exists() and results.read_text().count('"searched"') > 50)
        finally:
            process.kill()
    before = outcomes(tmp_path / "run")
    run = Run(tmp_path / "run", *flags, "--for", "5s", "--resume")
    assert run.report["complete"] and before.items() < outcomes(run.folder).items()
    assert len(outcomes(run.folder)) == len(run.results)

    lines = [json.loads(line) for line in results.read_text().splitlines()]
    useful = next(line for line in reversed(lines) if line.get("searched") and line["status"] == "pass")
    useful["entered"] = ["a.py:+1"]
    results.write_text("".join(json.dumps(line) + "\n" for line in lines))
    night = Run(tmp_path / "next", *flags, "--for", "2s", "--baseline", run.folder, "--jobs", 1)
    first = [result["case"] for result in night.results if result.get("searched")]
    assert (
        useful["case"] in first[: sum(bool(line.get("searched") and line.get("entered")) for line in lines)]
    )


@pytest.mark.parametrize("duration", ["soon", "0s", "5x", "-1h"])
def test_a_duration_that_is_none_is_refused(duration):
    done = rankdiff("run", f"--for={duration}")
    assert done.returncode == 2 and "such as 90s, 20m or 8h" in done.stderr
