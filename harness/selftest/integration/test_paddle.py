"""The Paddle driver, on a real release."""

import pytest

from support import (
    PADDLE,
    PRELOADS,
    RUNS_ALL,
    Run,
    assert_scripts_show,
    known_defects,
    python_of,
    rankdiff,
    run_scripts,
    scripts_that_fail,
)


@pytest.fixture(scope="module")
def build():
    return ["--python", python_of(PADDLE), "--backend", "gloo"]


@pytest.fixture(scope="module")
def smoke(build, tmp_path_factory):
    return Run(
        tmp_path_factory.mktemp("smoke"), *build, "--world", "1,2,3,4" if RUNS_ALL else "2", "--shrink", 900
    )


def test_every_failure_of_smoke_is_a_known_defect(smoke):
    assert (smoke.code, smoke.unknown(), smoke.findings("flaky")) == (0, [], []), smoke.stdout
    passed = {result["case"].split("/")[0] for result in smoke.results if result["status"] == "pass"}
    assert passed == {
        *("redistribute", "to_local", "from_local", "distribute", "local_map", "local_matmul"),
        *("collective", "cast")[: 1 + RUNS_ALL],
    }
    assert any("mode=static" in r["case"] and r["status"] == "pass" for r in smoke.results)


def test_empty_shards_and_negative_dimensions_are_tried(smoke):
    results = {result["case"]: result for result in smoke.results}
    assert results["redistribute/mesh=2/shape=1x5/from=R/to=S0"]["status"] == "pass"
    assert results["redistribute/mesh=2/shape=1x5/from=S0/to=R"]["known"] == "paddle_empty_shard_crashes"
    assert "redistribute/mesh=2/shape=1x5/from=R/to=S-1" in results


def test_a_rank_dies_without_running_the_handler_that_can_hang(smoke):
    details = [r["detail"] for r in smoke.results if r.get("symptom") == "a rank was killed by SIGSEGV"]
    assert any("in reshard" in detail for detail in details)
    assert not any("is detected by the operating system" in detail for detail in details)


def test_what_has_no_cpu_kernel_is_unsupported(smoke):
    assert {r["status"] for r in smoke.results if "/world=2/op=all_to_all/" in r["case"]} == {"unsupported"}


def test_the_store_listens_on_the_loopback_interface_alone(build, tmp_path):
    (tmp_path / "look.py").write_text(
        "import os, socket, paddle.distributed as dist\n"
        "stock = dist.all_reduce\n"
        "def all_reduce(*arguments, **options):\n"
        "    for number in map(int, os.listdir('/proc/self/fd')):\n"
        "        try: found = socket.fromfd(number, socket.AF_INET, socket.SOCK_STREAM)\n"
        "        except OSError: continue\n"
        "        try: listens = found.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)\n"
        "        except OSError: continue\n"
        f"        with open('{tmp_path}/addresses', 'a') as file:\n"
        "            if listens: print(found.getsockname()[0], file=file)\n"
        "    return stock(*arguments, **options)\n"
        "dist.all_reduce = all_reduce\n"
    )
    run = Run(tmp_path / "run", "--case", "collective", *build, "--preload", tmp_path / "look.py")
    assert [result["status"] for result in run.results] == ["pass"]
    assert set((tmp_path / "addresses").read_text().split()) == {"127.0.0.1"}


def test_a_script_does_not_take_a_missing_kernel_for_a_defect(tmp_path):
    (tmp_path / "case.py").write_text(
        rankdiff("repro", "--driver", "paddle", "collective/op=all_to_all").stdout
    )
    (tmp_path / "static.py").write_text(rankdiff("repro", "redistribute/from=R/to=S0/mode=static").stdout)
    assert [code for code, _ in run_scripts(PADDLE, [tmp_path / "case.py", tmp_path / "static.py"])] == [2, 0]


def test_the_scripts_of_the_findings_show_them(smoke):
    sporadic = [defect["id"] for defect in known_defects("paddle") if defect.get("sporadic")]
    findings = [
        f for f in smoke.findings("failure") if f["known"] not in sporadic and f["status"] != "timeout"
    ]
    assert len(findings) >= 8
    assert scripts_that_fail(PADDLE, smoke.scripts(findings)) == [True] * len(findings)


@pytest.mark.slow
def test_each_known_defect_has_a_script_that_shows_it():
    assert_scripts_show(PADDLE, known_defects("paddle"))


@pytest.mark.slow
def test_a_gradient_that_is_labelled_like_its_input_is_caught(build, smoke, tmp_path):
    """Incident 2."""
    fault = ["--preload", PRELOADS / "paddle_deaf_to_local.py", "--baseline", smoke.folder]
    run = Run(tmp_path, "to_local/mesh=2/order=1", "local_matmul/mesh=2", *build, *fault)
    assert run.code == 1
    failed = {r["case"].split("/")[0] for r in run.results if r["status"] == "mismatch" and "known" not in r}
    assert failed == {"to_local", "local_matmul"}
    found = [f for f in run.findings("regression") if f["minimal"].startswith("to_local/")]
    assert "grad=" in found[0]["minimal"]
