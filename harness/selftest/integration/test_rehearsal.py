"""The NCCL path against the stand-in of ci/gpu-rehearsal. These test rankdiff, and say nothing about NCCL."""

import collections
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import NEWEST, PADDLE, PRELOADS, PROGRAM, ROOT, Run, builds, cases, keys_of, python_of, rankdiff

STAND_IN = Path(PROGRAM).parent / "stand-in"
WITH_STAND_IN = {**os.environ, "LD_LIBRARY_PATH": str(STAND_IN)}
MOST_GROUPS = 40
RARE_ALGORITHMS = {"pat", "nvls", "nvlstree", "collnetchain", "collnetdirect"}


class Rehearsal:
    def __init__(self, folder, *arguments, **settings):
        variables = {f"STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}
        done = subprocess.run(
            [ROOT / "ci/gpu-rehearsal", folder, *map(str, arguments)],
            env={**os.environ, "RANKDIFF": PROGRAM, **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        self.folder, self.code, self.output = folder, done.returncode, done.stdout + done.stderr
        assert (folder / "report.json").exists(), self.output
        self.report = json.loads((folder / "report.json").read_text())
        self.results = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
        self.events = collections.Counter((folder / "stand-in.log").read_text().splitlines())

    def statuses(self):
        return [result["status"] for result in self.results]


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    return Rehearsal(tmp_path_factory.mktemp("smoke") / "run")


def status_due(case):
    """From what NCCL documents, and what the stand-in lacks: a switch, and room for a GiB."""
    keys = keys_of(case)
    if int(keys.get("count", 0)) >= 2**26:
        return "skipped"
    types = {keys.get(key, "f32") for key in ("dtype", "dtype2")}
    lacks_call = types & {"i16", "bool", "c64", "e4m3fnuz", "e5m2fnuz"} or keys.get("reduce", "")[:1] == "b"
    lacks_algorithm = keys.get("algo") in RARE_ALGORITHMS and keys.get("count") != "0"
    return "unsupported" if lacks_call or lacks_algorithm else "pass"


def test_smoke_passes_on_one_two_and_four_ranks_as_a_stand_ins_results(smoke):
    assert (smoke.code, smoke.report["findings"]) == (0, []), smoke.output
    cells = smoke.report["cells"]
    assert [(cell["world"], cell["evidence"]["kind"]) for cell in cells] == [
        (n, "stand_in") for n in (1, 2, 4)
    ]
    listed = rankdiff("list", "--driver", "nccl", "--world", "1,2,4").stdout.split()
    assert {r["case"]: r["status"] for r in smoke.results} == {case: status_due(case) for case in listed}
    assert [result for result in smoke.results if "flaky" in result] == []


def test_no_refusal_restarts_the_ranks_and_communicators_are_few(smoke):
    """A subgroup has one rank fewer than its world."""
    assert smoke.events["context"] == 1 + 2 + 4
    for world in (2, 4):
        assert 1 < sum(smoke.events[f"communicator {size}"] for size in (world - 1, world)) <= MOST_GROUPS


def test_a_wrong_value_a_hang_and_an_error_of_the_network_or_the_device_each_cost_one_case(tmp_path):
    ids = [f"nccl/world=2/op=all_reduce/count={count}" for count in range(10, 19)]
    faults = {"wrong_value": 11, "hang": 13, "asynchronous_error": 15, "illegal_address": 17}
    run = Rehearsal(tmp_path / "run", *cases(*ids), "--timeout", 2, "--shrink", 0, **faults)
    assert run.code == 1
    assert run.statuses()[1::2] == ["mismatch", "timeout", "error", "error"]
    assert [(r["status"], r.get("flaky")) for r in run.results[::2]] == [("pass", None)] * 5
    assert sorted(finding["minimal"] for finding in run.report["findings"]) == ids[1::2]
    wrong, _, network, device = (result["detail"] for result in run.results[1::2])
    assert "on rank 1" in wrong and "1 of the 44 bytes" in wrong and "byte 40" in wrong
    assert "an asynchronous error: unhandled system error" in network
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in device
    assert run.events["abort"] >= 2  # both ranks gave up the communicator that hung


def test_a_fault_is_no_refusal_where_one_is_allowed(tmp_path):
    ids = [f"nccl/world=1/op=all_reduce/dtype=e4m3fn/count={count}" for count in (5, 6)]
    run = Rehearsal(tmp_path / "run", *cases(*ids), "--shrink", 0, illegal_address=5, asynchronous_error=6)
    assert run.statuses() == ["error", "error"]


def test_a_refusal_inside_a_group_or_a_graph_leaves_the_communicator_to_the_next_case(tmp_path):
    """Before SM90, a reduction of fp8 is an invalid argument."""
    calls = ["nccl/world=2/grouped=2", "nccl/world=2/grouped=2/graph=1", "collective/world=2"]
    ids = [f"{call}/op=all_reduce/dtype={dtype}" for call in calls for dtype in ("e4m3fn", "f32")]
    run = Rehearsal(tmp_path / "run", *cases(*ids), capability=80)
    assert (run.code, run.statuses()) == (0, ["unsupported", "pass"] * 3)
    assert run.events == {"context": 2, "communicator 2": 1}


@pytest.mark.parametrize("way", ["hostid", "multi_rank"])
def test_two_ranks_share_one_gpu_on_request(tmp_path, way):
    run = Rehearsal(tmp_path / "run", *cases("nccl/world=2"), "--share-gpu", way, gpus=1)
    assert (run.statuses(), run.report["cells"][0]["evidence"]["kind"]) == (["pass"], "stand_in")


def test_an_older_driver_skips_only_what_it_cannot_run(tmp_path):
    selection = ["--world", 1, "--shard", "1/20", "--skip-code", 77]
    run = Rehearsal(tmp_path / "older than the kernels", *selection, driver=11080)
    assert run.code == 0
    assert {r["status"] for r in run.results if r["case"].startswith("nccl")} == {"skipped"}
    assert "pass" in run.statuses()
    run = Rehearsal(tmp_path / "older than the library", *selection, driver=10020)
    assert (run.code, set(run.statuses())) == (77, {"skipped"})
    assert "may need a newer driver than this one (CUDA 10.2)" in run.output


def test_the_library_itself_says_that_it_is_a_stand_in(tmp_path):
    done = rankdiff("run", "--library", STAND_IN / "libnccl.so.2", *cases("nccl/world=1"), "--out", tmp_path)
    (cell,) = json.loads((tmp_path / "report.json").read_text())["cells"]
    assert (done.returncode, cell["evidence"]["kind"]) == (0, "stand_in")


@pytest.mark.slow
def test_three_ranks_and_buffers_of_a_gibibyte_pass_too(tmp_path):
    assert Rehearsal(tmp_path / "three", "--world", 3).code == 0
    large = Rehearsal(tmp_path / "large", "nccl/count=268435456", "--world", 2, most_bytes=2**31)
    assert large.statuses() == ["pass"] * 4


RECOVERY = """
import ctypes, json, sys
import rankdiff_gpu

nccl = ctypes.CDLL(sys.argv[1])
answers = []
for depth, message in json.loads(sys.argv[2]):
    for _ in range(depth):
        assert nccl.ncclGroupStart() == 0
    answers.append(rankdiff_gpu.recover(message))
    assert nccl.ncclGroupEnd() == 5, "a group is still open"
print(json.dumps(answers))
"""


def real_nccl():
    (library,) = Path(python_of(NEWEST)).parents[1].glob("lib/*/site-packages/nvidia/nccl/lib/libnccl.so.2")
    return library


@pytest.mark.parametrize("is_real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_python_rank_closes_the_group_that_an_exception_left_open(is_real):
    """NCCL itself opens and closes groups without a GPU."""
    goes_on = {
        (0, "Tensors must be contiguous"): True,
        (1, "Unconvertible NCCL type Short"): True,
        (2, "Unconvertible NCCL type Short"): True,
        (1, "Cannot use ReduceOp.BAND with NCCL"): False,
        (0, "NCCL error in: a.cpp:1, invalid argument (run with NCCL_DEBUG=WARN for details)"): True,
        (0, "NCCL Error 5: invalid usage"): False,
        (0, "CUDA error: device-side assert triggered"): False,
    }
    library = real_nccl() if is_real else STAND_IN / "libnccl.so.2"
    command = [sys.executable, "-B", "-c", RECOVERY, library, json.dumps(list(goes_on))]
    answers = subprocess.check_output(command, cwd=ROOT / "harness/drivers/python")
    assert json.loads(answers) == list(goes_on.values())


@pytest.mark.parametrize("release", ["2.14.1", pytest.param(PADDLE, marks=pytest.mark.slow)])
def test_ranks_can_use_cuda_although_the_import_started_it(tmp_path, release):
    flags = [*builds(release), "--backend", "gloo", "--preload", PRELOADS / "starts_cuda.py", "--shrink", 0]
    run = Run(tmp_path, *cases("cast/from=bf16/to=f32"), *flags, env=WITH_STAND_IN)
    assert [result["status"] for result in run.results] == ["pass"]


@pytest.mark.slow
def test_a_cuda_build_under_an_older_driver_is_skipped_on_nccl_alone(tmp_path):
    """The CUDA runtime of a real build finds the stand-in too old. NVML would have counted its GPUs."""
    (tmp_path / "nvml.py").write_text("import torch\ntorch.cuda._device_count_nvml = lambda: 4\n")
    flags = [*builds(NEWEST), *cases("collective/world=1/op=all_reduce")]
    old = {**WITH_STAND_IN, "STAND_IN_DRIVER": "11080"}
    run = Run(tmp_path / "torch", *flags, "--preload", tmp_path / "nvml.py", env=old)
    assert (run.code, [result["status"] for result in run.results]) == (0, ["pass", "skipped"])
    bare = Run(tmp_path / "bare", *flags, "--driver", "nccl", "--skip-code", 77, env=old)
    assert bare.code == 77
    assert all("may need a newer driver" in each.results[-1]["detail"] for each in (run, bare))


def test_the_torch_driver_plans_smoke_on_nccl_with_few_groups_and_subgroups():
    """All cases share their ranks, but for the compiled training programs, which come last."""
    groups = []
    for world in (1, 2, 3, 4):
        listed = rankdiff("list", "--world", world).stdout.split()
        alone = [case for case in listed if case.startswith("train") and "compile" in keys_of(case)]
        shared = listed[: len(listed) - len(alone)]
        assert shared + alone == listed
        groups += [(world, shared), *((world, [case]) for case in alone)]
    command = [python_of("2.14.1"), "-B", Path(__file__).parent / "count_groups.py"]
    subgroups = json.loads(subprocess.check_output(command, input=json.dumps(groups).encode()))
    totals = collections.Counter()
    for (world, _), count in zip(groups, subgroups):
        totals[world] += 1 + count
    assert totals[4] > 9 and max(totals.values()) <= MOST_GROUPS
