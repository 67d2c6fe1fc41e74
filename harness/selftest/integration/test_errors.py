"""Bad input gets one line that names the cause, and the right exit code."""

import sys

import pytest

from support import ROOT, Run, builds, cases, rankdiff

SAMPLE = ROOT / "reports/samples/schema-1"


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (
            ["run", "--python", "/no/such/python", "--case", "collective"],
            3,
            "'/no/such/python': there is no such file",
        ),
        (["run", "--python", sys.executable, "--case", "collective"], 3, "cannot import torch"),
        (["run", "--python", "/bin/false", "--case", "collective"], 3, "exited with code 1"),
        (
            ["run", "--python", "/no/such/python", "--case", "collective/world=two"],
            2,
            "bad value in world=two",
        ),
        (["run", "--case", "redistribute/mesh=2x2/from=S0"], 2, "one placement for each dimension"),
        (["run", "--config", "typo.toml"], 2, "typo.toml:1: unknown key 'wrlds'; did you mean 'worlds'?"),
        (["run", "--config", "absent.toml"], 2, "no config file 'absent.toml'"),
        (["run", "collective/shape=77"], 2, "'collective/shape=77' matches no case"),
        (["list", "colective"], 2, "did you mean 'collective'?"),
        (["list", "--tier", "weekly"], 2, "no tier 'weekly'"),
        (["list", "--world", "0"], 2, "world size 0"),
        (["list", "--world", "2 x"], 2, "--world must be a list of whole numbers"),
        (["list", "fdsp"], 2, "did you mean 'fsdp'?"),
        (["list", "collective/dtpye=f32"], 2, "did you mean 'dtype'?"),
        (["explain", "collective/world=4096/op=all_gather"], 2, "use fewer ranks or a smaller shape"),
        (["list", "--wrold=2"], 2, "did you mean '--world'?"),
        (["lsit"], 2, "did you mean 'list'?"),
        (["run", "--frobnicate"], 2, "--frobnicate"),
        (["run", "--baseline", ""], 2, "--baseline is empty"),
        (["run", "--driver", "jax"], 2, "no driver 'jax'"),
        (["run", "--preload", "absent.py"], 2, "no file 'absent.py'"),
        (["run", "--case", "collective", "--baseline", "."], 2, "not a run directory"),
        (["run", "--case", "collective", "--out", "."], 2, "not an empty folder"),
        (["run", "--case", "collective", "--out", SAMPLE], 2, "already holds a run"),
        (["diff", SAMPLE, "absent"], 2, "'absent' is not a run directory"),
        (["builds", "remove", "nothing"], 2, "no installed build is called 'nothing'"),
        (["bisect", "collective/op=barrier", "--releases", "paddlepaddle"], 2, "needs another driver"),
        (["run", "--config", "lost.toml", "--build", "torch==0.0"], 2, "no file or folder"),
        ([], 2, "name a command"),
    ],
)
def test_one_line_and_the_right_code(tmp_path, arguments, code, cause):
    (tmp_path / "typo.toml").write_text("wrlds = [2]\n")
    (tmp_path / "lost.toml").write_text("sources = ['no/such.py']\n")
    done = rankdiff(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (code, "")
    assert done.stderr.count("\n") == 1
    assert cause in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"typo.toml", "lost.toml"}


def test_flags_replace_what_the_config_says(tmp_path):
    (tmp_path / "rankdiff.toml").write_text('select = ["distribute/mesh=3"]\n')
    assert all(
        line.startswith("distribute/mesh=3/") for line in rankdiff("list", cwd=tmp_path).stdout.splitlines()
    )
    assert (
        rankdiff("list", "--case", "collective", cwd=tmp_path).stdout
        == "collective/world=2/op=all_reduce/shape=4\n"
    )


def test_nccl_without_a_gpu_is_skipped_unless_required(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    arguments = [*builds("2.14.1"), *cases("collective")]
    optional = Run(tmp_path / "optional", *arguments)
    assert optional.code == 0
    assert "NOT RUN     nccl: no GPU found" in optional.stdout
    assert [result["status"] for result in optional.results] == ["pass", "skipped"]
    assert Run(tmp_path / "required", *arguments, "--backend", "gloo,nccl").code == 3


def test_an_unusable_build_does_not_stop_the_others(tmp_path):
    run = Run(
        tmp_path, "--python", "/no/such/python", *builds("2.14.1"), "--backend", "gloo", *cases("collective")
    )
    assert run.code == 3
    assert [result["status"] for result in run.results] == ["skipped", "pass"]


def test_doctor_runs_a_real_collective():
    healthy = rankdiff("doctor", *builds("2.14.1"))
    assert healthy.returncode == 0
    assert "gloo: an all-reduce on" in healthy.stdout
    assert rankdiff("doctor", "--python", sys.executable).returncode == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("backends = ['mpi']", "unknown backend 'mpi'"),
        ("tier = 'nighty'", "did you mean 'nightly'?"),
        ("driver = 'jax'", "there is no driver 'jax'"),
        ("select = 'collective/dtype=bfloat17'", "bad value in dtype=bfloat17"),
        ("worlds = '2, 5000'", "is not between 1 and 4096"),
    ],
)
def test_a_wrong_value_in_the_config_is_named_with_its_line(tmp_path, line, cause):
    (tmp_path / "rankdiff.toml").write_text(f"timeout = 5\n\n{line}\nseed = 1\n")
    done = rankdiff("list", cwd=tmp_path)
    assert (done.returncode, "rankdiff.toml:3: " in done.stderr, cause in done.stderr) == (2, True, True)


def test_what_people_type_gives_what_the_clean_form_does():
    clean = rankdiff("list", "collective/dtype=bf16", "--world", "2,4", "--tier", "smoke")
    typed = rankdiff("list", "collective/dtype=bfloat16", "--world", "2 4", "--tier", "SMOKE")
    assert (typed.returncode, typed.stdout) == (0, clean.stdout)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--case", "collective/world=300"], "more than 256 ranks a host"),
        (["--hosts", "2"], "needs a Slurm allocation"),
    ],
)
def test_what_one_host_cannot_run_is_refused_at_once(tmp_path, arguments, cause):
    done = rankdiff("run", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_skip_code_leaves_a_history_readable(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    (tmp_path / "rankdiff.toml").write_text('history = "nights"\n')
    flags = ["--case", "collective", *builds("2.14.1"), "--backend", "nccl", "--skip-code", 77]
    assert rankdiff("run", *flags, cwd=tmp_path).returncode == 77
    assert (
        "damaged"
        not in rankdiff("run", "--python", "/bin/false", "--case", "collective", cwd=tmp_path).stderr
    )
