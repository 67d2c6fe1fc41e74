"""Runs on a real Slurm, whose nodes are network namespaces, and shards that are merged by hand."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import PRELOADS, PROGRAM, Run, builds, cases, outcomes, processes_naming, rankdiff, wait_until

CLUSTER = Path(__file__).parent / "slurm-cluster"
SELECTION = cases(
    *(
        f"collective/world=2/op=all_reduce/shape={size}/layout={layout}"
        for size in range(2, 8)
        for layout in ("contiguous", "strided")
    ),
    *(f"collective/world=2/op=all_gather_into_tensor/group={group}" for group in ("default", "raw")),
    "redistribute/mesh=2/shape=5x3/from=S0/to=S1/order=1",
)
ONE = cases("collective/world=2/op=all_reduce")


@pytest.fixture(scope="module")
def matrix():
    return [*SELECTION, *builds("2.12.1", "2.13.0"), "--world", "2", "--preload", PRELOADS / "gated.py"]


@pytest.fixture(scope="module")
def local(matrix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    return Run(folder / "run", *matrix, env={**os.environ, "GATE": str(folder)})


@pytest.fixture(autouse=True)
def gate(tmp_path, monkeypatch):
    (tmp_path / "gate").mkdir()
    monkeypatch.setenv("GATE", str(tmp_path / "gate"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "gate"


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    if os.geteuid() != 0 or not shutil.which("slurmctld"):
        pytest.skip("the cluster needs root and Slurm")
    home = tmp_path_factory.mktemp("cluster")
    try:
        subprocess.run([CLUSTER, "start", home], check=True)
        yield [CLUSTER, "login", home]
    finally:
        subprocess.run([CLUSTER, "stop", home], check=True)


@contextlib.contextmanager
def submit(login, *arguments):
    command = [*login, PROGRAM, "run", "--executor", "slurm", "--out", "run", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()  # or a failed test would wait behind its own gate


def ask(login, *command):
    return subprocess.check_output([*login, *command], text=True)


def causes(report):
    return sorted((f["kind"], f["build"], f.get("known"), f["cases"]) for f in report["findings"])


def report_in(folder):
    return json.loads((Path(folder) / "report.json").read_text())


def test_a_matrix_across_hosts_gives_the_local_results_even_if_it_is_pre_empted(login, matrix, local, gate):
    (gate / "closed").touch()
    with submit(login, *matrix, "--hosts", 2, "--split", 2, "--timeout", 120) as process:
        wait_until(lambda: list(gate.glob("world2-*")))
        ask(login, "sbatch", "--wait", "-p", "urgent", "-N2", "-c4", "-o/dev/null", "--wrap", "true")
        (gate / "closed").unlink()
        said = process.communicate(timeout=300)[1]
    assert "is submitted again" in said
    assert "2 done" in said
    assert (process.returncode, local.code) == (1, 1)
    assert outcomes(Path("run")) == outcomes(local.folder)
    assert causes(report_in("run")) == causes(local.report)
    assert {
        cell["evidence"].get("hosts") for cell in report_in("run")["cells"] if cell["counts"]["pass"]
    } == {2}
    networks = {file.name.split("-in-")[1] for file in gate.glob("world2-*")}
    assert len(networks - {str(Path("/proc/self/ns/net").stat().st_ino)}) == 2
    assert not list(Path().glob(".rankdiff-*"))

    # The tasks are shards like any other.
    tasks = sorted(Path("run/tasks").glob("*/"))
    assert rankdiff("merge", *tasks, "--out", "merged").returncode == 1
    assert causes(report_in("merged")) == causes(local.report)


def test_a_command_and_a_checkpoint_process_meet_across_hosts(login):
    Path("meet.py").write_text(
        "import os, torch.distributed as dist\n"
        "dist.init_process_group('gloo')\n"
        "assert (os.environ['LOCAL_RANK'], os.environ['GROUP_WORLD_SIZE']) == ('0', '2')\n"
        "dist.barrier()\n"
        "dist.destroy_process_group()\n"
    )
    Path("rankdiff.toml").write_text('command = [{ name = "meet", run = "meet.py" }]')
    saving = "train/dp=2/wrapper=ddp/checkpoint=async/resume=same/store=process"
    flags = [*cases("user/mesh=2/name=meet", saving), "--hosts", 2, "--backend", "gloo", "--shrink", 0]
    with submit(login, *flags, *builds("2.13.0")) as process:
        process.communicate(timeout=300)
    assert [outcome[0] for outcome in outcomes(Path("run")).values()] == ["pass", "pass"]


def test_the_users_defaults_for_squeue_hide_no_job(login, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "urgent")
    with submit(login, *ONE, *builds("2.13.0"), "--backend", "gloo") as process:
        said = process.communicate(timeout=120)[1]
    assert (process.returncode, "is submitted again" in said) == (0, False)


def test_ctrl_c_cancels_the_jobs_which_asked_for_their_cores_and_gpus(login, gate):
    (gate / "closed").touch()
    flags = ["--backend", "gloo,nccl", "--preload", PRELOADS / "gated.py", "--timeout", 120]
    with submit(login, *ONE, *builds("2.13.0"), *flags) as process:
        wait_until(lambda: list(gate.glob("world2-*")))
        jobs = ask(login, "squeue", "--noheader", "--states=all", "--format=%j %C %b")
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert "rankdiff-nccl-w2 2 gres:gpu:2" in jobs
    assert "rankdiff-gloo-w2 2 N/A" in jobs
    assert (process.returncode, report_in("run")["complete"]) == (3, False)
    assert ask(login, "squeue", "--noheader") == ""
    wait_until(lambda: not processes_naming(PRELOADS / "gated.py"))


@pytest.mark.slow
def test_a_requeued_task_goes_on(login, matrix, local, gate):
    (gate / "closed").touch()
    with submit(login, *matrix, "--timeout", 120) as process:
        wait_until(lambda: list(gate.glob("world2-*")))
        job = ask(login, "squeue", "--noheader", "--format=%i").strip()
        ask(login, "scontrol", "requeue", job)
        wait_until(lambda: ask(login, "squeue", "--noheader", "--format=%T").strip() == "PENDING")
        (gate / "closed").unlink()
        # Slurm kills a job that starts in the very second in which it was requeued.
        ask(login, "scontrol", "update", f"JobId={job}", "StartTime=now+3")
        said = process.communicate(timeout=300)[1]
    assert "is submitted again" not in said
    assert outcomes(Path("run")) == outcomes(local.folder)


@pytest.mark.slow
def test_a_link_that_is_cut_between_hosts_costs_only_what_resume_makes_up_for(login, matrix, local, gate):
    flags = [*matrix, "--hosts", 2, "--timeout", 20]
    (gate / "closed").touch()
    with submit(login, *flags) as process:
        wait_until(lambda: len(list(gate.glob("world2-*"))) == 2)
        ask(login, "ip", "link", "set", "to-b", "down")
        try:
            (gate / "closed").unlink()
            (task,) = Path("run/tasks").glob("*/")
            wait_until(lambda: report_in(task)["complete"], 300)
        finally:
            ask(login, "ip", "link", "set", "to-b", "up")
        process.communicate(timeout=400)
    assert process.returncode == 3
    kept = {key: outcome for key, outcome in outcomes(Path("run")).items() if outcome[0] != "skipped"}
    assert kept.items() <= outcomes(local.folder).items()
    with submit(login, *flags, "--resume") as process:
        process.communicate(timeout=300)
    assert outcomes(Path("run")) == outcomes(local.folder)


def test_what_slurm_refuses_is_not_run_and_says_why(login):
    with submit(login, *ONE, *builds("2.13.0"), "--slurm-option=--partition=none") as process:
        process.communicate(timeout=60)
    assert process.returncode == 3
    assert "invalid partition" in report_in("run")["not_run"][0].lower()


def test_no_file_of_a_slurm_run_holds_a_token(login):
    python = "python=={}.{}".format(*sys.version_info)  # any other would have to be downloaded
    secret = f"torch {python} --no-index --find-links {Path.cwd().as_uri()}/s3cret"
    with submit(login, *ONE, *builds("2.13.0"), "--build", f"new={secret}") as process:
        said = process.communicate(timeout=120)[1]
    assert "1 done" in said and "s3cret" not in said
    assert not [path for path in Path("run").rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]
    assert {path.stat().st_mode & 0o777 for path in Path("run/tasks").glob("*.sh")} == {0o600}


@pytest.mark.slow
def test_a_merge_names_the_missing_shard_and_resume_makes_up_for_it(matrix, local):
    Run(Path("first"), *matrix, "--shard", "1/2", "--shrink", 0)
    merged = rankdiff("merge", "first", "--out", "merged")
    assert "the merge lacks 1 shard: 2/2" in merged.stdout
    assert merged.returncode != 0
    refused = rankdiff("merge", "first", local.folder, "--out", "other")
    assert (refused.returncode, Path("other").exists()) == (2, False)

    resumed = Run(Path("merged"), *matrix, "--resume", "--shrink", 0)
    assert outcomes(resumed.folder) == outcomes(local.folder)


def test_eight_and_sixteen_ranks_run_on_gloo():
    ids = cases(
        "collective/world=8/op=all_reduce", "redistribute/mesh=4x4/shape=17x9/from=S0,Psum/to=S1,R/order=1"
    )
    run = Run(Path("run"), *ids, *builds("2.14.1"), "--backend", "gloo", "--timeout", 120)
    assert [result["status"] for result in run.results] == ["pass", "pass"]
