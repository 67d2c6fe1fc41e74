"""Whatever a rank does costs one case; whatever happens to the harness loses nothing."""

import json
import os
import pty
import signal
import subprocess

import pytest

from support import PRELOADS, PROGRAM, Run, builds, cases, processes_naming, rankdiff, start, wait_until

MISHAPS = ["--backend", "gloo", "--jobs", "1", "--preload", PRELOADS / "mishaps.py"]


def all_reduce(count):
    return f"collective/world=2/op=all_reduce/shape={count}"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    counts = [1, 11, 2, 12, 3, 13, 4, 14, 5, 15, 16, 17, 18, 6]
    run = Run(
        tmp_path_factory.mktemp("run"),
        *builds("2.14.1"),
        *MISHAPS,
        "--timeout",
        5,
        *cases(*map(all_reduce, counts)),
    )
    assert run.code == 1
    assert run.report["complete"]
    return {count: next(r for r in run.results if r["case"] == all_reduce(count)) for count in counts}


def test_the_cases_between_mishaps_pass_at_the_first_attempt(results):
    for count in (1, 2, 3, 4, 5, 6, 15, 16):
        assert results[count]["status"] == "pass"
        assert "flaky" not in results[count]


def test_a_crash_names_its_rank_and_keeps_its_stack(results):
    assert results[11]["status"] == "crash"
    assert "rank 1 was killed by SIGSEGV" in results[11]["detail"]
    assert "mishaps.py" in results[11]["detail"]


def test_a_rank_that_exits_with_zero_has_crashed(results):
    assert (results[14]["status"], results[14]["symptom"]) == ("crash", "a rank exited with code 0")


def test_a_hang_shows_where_each_rank_waits(results):
    assert results[12]["status"] == "timeout"
    assert "distributed_c10d.py" in results[12]["detail"]
    assert "rank 1 did not answer" in results[12]["detail"]


def test_an_exception_on_one_rank_keeps_its_chain(results):
    assert (results[13]["status"], results[13]["symptom"]) == ("error", "KeyError: 'the first exception'")
    assert "the second exception" in results[13]["detail"]


def test_wrong_bits_stand_though_the_case_passes_alone(results):
    assert (results[17]["status"], results[17]["flaky"]) == ("mismatch", "pass")


def test_a_stray_write_is_a_mismatch(results):
    assert (results[18]["status"], results[18]["symptom"]) == ("mismatch", "write outside inputs")


@pytest.mark.parametrize("ending", [pytest.param(signal.SIGINT, marks=pytest.mark.slow), signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_behind_and_resumes(tmp_path, ending):
    scratch, out = tmp_path / "scratch", tmp_path / "run"
    scratch.mkdir()
    arguments = [*builds("2.14.1"), *MISHAPS, *cases(*map(all_reduce, [1, 12, 2]))]
    with start(
        "run", "--out", out, "--timeout", 600, *arguments, env={**os.environ, "TMPDIR": str(scratch)}
    ) as process:
        try:
            wait_until(lambda: (out / "results.jsonl").exists() and (out / "results.jsonl").read_text())
            assert processes_naming(scratch)
            assert "another run is writing" in rankdiff("run", "--out", out, "--resume", *arguments).stderr
        finally:
            process.send_signal(ending)
    assert process.returncode == (3 if ending == signal.SIGINT else -signal.SIGKILL)
    wait_until(lambda: not processes_naming(scratch) and not list(scratch.iterdir()))
    assert not json.loads((out / "report.json").read_text())["complete"]

    resumed = Run(out, "--resume", "--timeout", 2, *arguments)
    assert [result["status"] for result in resumed.results] == ["pass", "timeout", "pass"]
    assert resumed.report["complete"]
    assert "2 cases" in resumed.stderr


def test_a_dead_fork_server_is_never_green(tmp_path):
    (tmp_path / "patch.py").write_text(
        "import os, time, torch.distributed as dist\n"
        "server = os.getpid()\n"
        "dist.all_reduce = lambda *a, **k: (os.kill(server, 9), time.sleep(60))\n"
    )
    run = Run(tmp_path / "run", *builds("2.14.1"), *cases(all_reduce(1)), "--preload", tmp_path / "patch.py")
    assert run.code == 3
    assert "was killed by SIGKILL" in run.report["not_run"][0]


def test_progress_is_a_bar_on_a_terminal_and_plain_lines_elsewhere(tmp_path):
    arguments = ["collective/world=2/op=all_reduce", *builds("2.14.1")]
    assert "\r" not in Run(tmp_path / "plain", *arguments).stderr
    ours, theirs = pty.openpty()
    command = [PROGRAM, "run", "--out", tmp_path / "bar", *arguments]
    subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env={**os.environ, "TERM": "xterm"}, check=False
    )
    os.close(theirs)
    assert b"\r\x1b[K[" in os.read(ours, 1 << 16)
    os.close(ours)
