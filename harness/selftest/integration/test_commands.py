"""[[command]]: scripts of the user's, launched as torchrun would launch them."""

import subprocess

import pytest

from support import Run, builds, processes_naming, python_of, rankdiff

# These two import no torch, which would take most of their time.
SCRIPTS = {
    "fails.py": """
import os, subprocess, sys, time
if os.environ["RANK"] == "1":
    raise ValueError(f"a bad {sys.argv[1]}")
sleeper = [sys.executable, "-c", "import time; time.sleep(600)", os.getcwd() + "/grandchild"]
subprocess.run(sleeper, start_new_session=True)
""",
    "hangs.py": """
import time
def wait_for_ever():
    time.sleep(600)
wait_for_ever()
""",
    "alone.py": "",
    "train.py": """
import os, sys, torch, torch.distributed as dist
dist.init_process_group(os.environ["RANKDIFF_BACKEND"])
total = torch.tensor(int(os.environ["LOCAL_RANK"]) + 1)
dist.all_reduce(total)
print("the sum is", total.item(), "of", os.environ["LOCAL_WORLD_SIZE"], sys.argv[1:])
dist.destroy_process_group()
""",
}
CONFIG = """
command = [
  { name = "train", run = "python train.py 'two words' $HOME" },
  { name = "fails", run = ["python", "fails.py", "it's"] },
  { name = "hangs", run = "hangs.py", world = 1, timeout = 1.5 },
  { name = "alone", run = "-m alone" },
]
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a project")
    for name, text in {**SCRIPTS, "rankdiff.toml": CONFIG}.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def run(project):
    config = project / "rankdiff.toml"
    return Run(project / "run", "user", "--config", config, *builds("2.14.1"), "--backend", "gloo")


def result_of(run, name):
    (result,) = (result for result in run.results if result["case"].endswith(f"/name={name}"))
    return result


def test_the_ranks_meet_and_each_keeps_its_log(run):
    result = result_of(run, "train")
    assert (result["case"], result["status"]) == ("user/mesh=2/name=train", "pass")
    for rank in (0, 1):
        log = (run.folder / result["logs"] / f"rank{rank}.log").read_text()
        assert "the sum is 3 of 2 ['two words', '$HOME']" in log


def test_a_failing_rank_is_the_cause_and_nothing_outlives_it(run, project):
    result = result_of(run, "fails")
    assert (result["status"], result["symptom"], run.code) == ("error", "ValueError: a bad it's", 1)
    assert processes_naming(project / "grandchild") == []


def test_a_hang_shows_the_commands_own_stack(run):
    result = result_of(run, "hangs")
    assert (result["status"], result["origin"]) == ("timeout", "rank 0 waits in wait_for_ever (hangs.py:4)")


def test_a_command_that_runs_undistributed_is_no_pass(run):
    assert result_of(run, "alone")["status"] == "skipped"
    assert any("ran undistributed" in line for line in run.report["not_run"])


def test_commands_are_listed_without_a_build(project):
    listed = rankdiff("list", "user", "--python", "/no/such/python", cwd=project).stdout.split()
    assert listed[0] == "user/mesh=1/name=hangs" and len(listed) == 4


@pytest.mark.slow
def test_the_script_of_a_command_runs_it_under_torchrun(project, tmp_path):
    script = rankdiff("repro", "user/mesh=2/name=train", cwd=project).stdout
    output = subprocess.check_output([python_of("2.14.1"), "-c", script], text=True, cwd=tmp_path)
    assert output.count("['two words', '$HOME']") == 2


ACCELERATE = """
import accelerate, torch
accelerator = accelerate.Accelerator()
model = accelerator.prepare(torch.nn.Linear(1, 1, bias=False))
accelerator.backward(model(torch.tensor([[2.0 * accelerator.process_index]])).sum())
print(type(model).__name__, "has the gradient", next(model.parameters()).grad.item())
accelerator.end_training()
"""


@pytest.mark.slow
def test_a_script_of_accelerate_is_really_distributed(tmp_path):
    (tmp_path / "train.py").write_text(ACCELERATE)
    config = 'requirements = ["accelerate"]\n[[command]]\nname = "train"\nrun = "train.py"\n'
    (tmp_path / "rankdiff.toml").write_text(config)
    run = Run(tmp_path / "run", "user", *builds("2.13.0", "2.14.1"), "--backend", "gloo", cwd=tmp_path)
    logs = [log.read_text() for log in run.folder.glob("logs/*/*/rank*.log")]
    assert (run.code, ["DistributedDataParallel has the gradient 1.0" in log for log in logs]) == (
        0,
        [True] * 4,
    )


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('name = "a-b"\nrun = "x.py"', "rankdiff.toml:1: a [[command]] needs a 'name' of letters"),
        ('name = "a"\nrun = "torchrun --nproc-per-node 2 x.py"', "leave 'torchrun' and its options out"),
        ('name = "a"\nrun = "x.py"\nworld = 0', "'world' must be between"),
        ('name = "a"\nrun = "x.py"', "the command a has no script 'x.py'"),
    ],
)
def test_a_command_that_cannot_be_launched_is_refused(tmp_path, table, cause):
    (tmp_path / "rankdiff.toml").write_text(f"[[command]]\n{table}\n")
    done = rankdiff("run", "user", "--python", python_of("2.14.1"), cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr
