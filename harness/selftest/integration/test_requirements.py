"""The config's `requirements` and `env`, with the real uv and small wheels on disk."""

import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from local_index import install_offline_into, write_wheel
from support import PROGRAM, Run, python_of, rankdiff

TOKEN = "hf_s3cret4you"
SOURCE = ["--no-index", "--find-links wheels"]
PYTHON = f"python==3.{sys.version_info[1]}"
# As much of torch as the scan asks for.
STUB = """
from types import SimpleNamespace as N
version, distributed, backends = N(git_version=""), N(), N(mkl=N(is_available=bool))
"""
# A build backend that needs no package.
BACKEND = """
import shutil
def build_editable(folder, *_, **__):
    shutil.copy("wheels/mine-1.0-py3-none-any.whl", folder)
    return "mine-1.0-py3-none-any.whl"
"""
CASES = f"""
import os, subprocess, sys
import rankdiff, trainer

@rankdiff.case(mesh=1, expect=["own", "7", "2.13.0"])
def sees(rank, mesh, device):
    program = "import trainer, importlib.metadata as m; print(m.version('torch'))"
    command = [sys.executable, "-B", "-c", program]
    return [os.environ["WHOSE"], trainer.THREADS, subprocess.check_output(command, text=True)[:6]]

@rankdiff.case(mesh=1)
def steps(rank, mesh, device):
    trainer.step()

@rankdiff.case(mesh=1)
def tells(rank, mesh, device):
    assert len(os.environ["HF_TOKEN"]) == {len(TOKEN)}
    print("logging in with", os.environ["HF_TOKEN"])
    os._exit(1)
"""


class Project:
    def __init__(self, folder):
        self.folder, self.cache = folder / "my project", folder / "cache"
        self.folder.mkdir()
        self.write("code.py", "import torch")

    def write(self, name, text, encoding="utf-8"):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(text.encode(encoding))

    def publish(self, package, version, needs="", text="", module=None):
        files = {f"{module or package}/__init__.py": f"__version__ = {version!r}\n{text}"}
        return write_wheel(self.folder / "wheels", version, files, needs=needs, package=package)

    def configure(self, requirements, *releases):
        self.write(
            "rankdiff.toml",
            f"sources = 'code.py'\nrequirements = {json.dumps(requirements)}\n"
            + "".join(
                f"[[build]]\nspec = 'torch=={each} --no-index --find-links wheels {PYTHON}'\n"
                for each in releases or ["2.0"]
            ),
        )

    def scan(self):
        """From another folder, since paths start at the config."""
        return rankdiff("scan", "--config", self.folder / "rankdiff.toml", cwd=self.folder.parent)

    def overlays(self):
        markers = sorted(
            self.cache.glob("requirements/*/*/rankdiff-overlay.txt"), key=lambda m: m.stat().st_mtime
        )
        return [marker.parent for marker in markers]

    def versions(self, *modules, overlay=-1):
        program = f"print(*(__import__(name).__version__ for name in {modules}))"
        command = [self.overlays()[overlay] / "bin/python", "-I", "-B", "-c", program]
        return subprocess.check_output(command, text=True).split()

    def installed(self):
        return sorted(path.stem for path in self.overlays()[-1].glob("lib/*/site-packages/*.dist-info"))


@pytest.fixture(scope="module")
def real_python():
    return python_of("2.13.0")


@pytest.fixture
def project(tmp_path, monkeypatch):
    install_offline_into(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    project = Project(tmp_path)
    project.publish("filelock", "1.0")
    for release in ("1.0", "2.0", "3.0"):
        project.publish("torch", release, "filelock", STUB)
        project.publish("vision", release, f"torch=={release}")
    project.publish("trainer", "1.0", "torch>=1.0 filelock")
    return project


def test_a_frozen_file_changes_neither_torch_nor_what_the_build_has(project):
    digest = hashlib.sha256((project.folder / "wheels/trainer-1.0-py3-none-any.whl").read_bytes()).hexdigest()
    pinned = f"trainer==1.0 \\\r\n  --hash=sha256:{digest}\r\n"
    project.write("lists/more.txt", "torch==1.0\r\nnvidia-cublas-cu12==12.1\r\ntriton==3.0\r\n", "utf-16")
    project.write(
        "lists/all.txt",
        f"# frozen\r\n--no-index\r\n-f ../wheels\r\n-r more.txt\r\n{pinned}absent; os_name == 'nt'\r\n",
        "utf-8-sig",
    )
    project.configure(["lists/all.txt"])
    done = project.scan()
    assert (done.returncode, "does not go with" in done.stderr) == (0, False), done.stderr
    assert project.installed() == ["trainer-1.0"]
    assert project.versions("torch", "trainer", "filelock") == ["2.0", "1.0", "1.0"]

    all_of_them = project.folder / "lists/all.txt"
    all_of_them.write_bytes(all_of_them.read_bytes().replace(digest.encode(), b"0" * 64))
    done = project.scan()
    assert (done.returncode, "Hash mismatch" in done.stderr) == (3, True), done.stderr


def test_each_build_gets_the_version_that_goes_with_it_whatever_the_project_pins(project):
    write_wheel(project.folder / "wheels", "1.0", {"mine.pth": str(project.folder / "src")}, package="mine")
    project.write("src/mine.py", "__version__ = 'edited'")
    project.write("backend.py", BACKEND)
    project.write(
        "pyproject.toml",
        "[project]\nname = 'mine'\nversion = '1.0'\ndependencies = ['torch==1.0', 'vision']\n"
        "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
    )
    project.configure([*SOURCE, "-e ."], "1.0", "2.0")
    done = project.scan()
    assert (done.returncode, "does not go with" in done.stderr) == (0, False), done.stderr
    assert sorted(project.versions("torch", "vision", "mine", overlay=i) for i in (0, 1)) == [
        ["1.0", "1.0", "edited"],
        ["2.0", "2.0", "edited"],
    ]


def test_a_package_that_needs_another_torch_is_named_on_every_run(project):
    project.configure([*SOURCE, "vision==1.0"])
    for said in (project.scan().stderr, project.scan().stderr):
        assert re.search(r"does not go with torch 2.0: vision\S+ depends on torch==1.0. It is", said), said
    assert "installing" not in said
    assert project.versions("torch", "vision") == ["2.0", "1.0"]


@pytest.mark.parametrize(
    ("requirement", "cause"),
    [
        ("impostor", "a module 'torch' of its own"),
        pytest.param("absent", "absent", marks=pytest.mark.slow),
        pytest.param("trainer=1.0", "trainer=1.0", marks=pytest.mark.slow),
        pytest.param(f"a @ file:///{TOKEN}/a-1.0-py3-none-any.whl", "uv says", marks=pytest.mark.slow),
    ],
)
def test_what_cannot_be_installed_says_why_and_leaves_nothing(project, requirement, cause):
    project.publish("impostor", "1.0", module="torch")
    project.configure([*SOURCE, requirement])
    done = project.scan()
    assert done.returncode == 3 and TOKEN not in done.stderr
    assert cause in done.stderr.partition("cannot install the requirements for torch==2.0")[2]
    assert not list(project.cache.glob("requirements/*/*"))


def test_they_are_installed_again_when_a_file_changes(project):
    project.write("requirements.txt", "-r inner.txt")
    project.configure([*SOURCE, "requirements.txt"])
    for package in ("vision", "trainer"):
        project.write("inner.txt", package)
        project.scan()
    assert project.installed() == ["trainer-1.0"]


@pytest.mark.slow
def test_runs_share_one_install_and_builds_share_its_versions(project):
    project.write("requirements.txt", "trainer")
    project.configure([*SOURCE, "requirements.txt"])
    command = [PROGRAM, "scan", "--out"]
    both = [
        subprocess.Popen([*command, name], cwd=project.folder, stderr=subprocess.PIPE, text=True)
        for name in "ab"
    ]
    assert "".join(each.communicate()[1] for each in both).count("installing the requirements") == 1
    assert [each.returncode for each in both] == [0, 0]

    project.publish("trainer", "2.0")
    project.configure([*SOURCE, "requirements.txt"], "3.0")
    project.scan()
    assert project.versions("torch", "trainer") == ["3.0", "1.0"], "a later build gets the same versions"

    for line in rankdiff("builds", "list").stdout.splitlines():
        rankdiff("builds", "remove", line.split("\t")[0])
    assert not list(project.cache.glob("requirements/*"))


def run_with_trainers(real_python, project, *versions):
    """On one build for each of these versions of a package, whose second raises."""
    start = "import os\nTHREADS = os.environ['THREADS']\n"
    project.publish("trainer", "1.0", "torch", f"{start}def step(): pass")
    project.publish("trainer", "2.0", "torch", f"{start}def step(): raise KeyError(os.environ['HF_TOKEN'])")
    project.write("cases.py", CASES)
    project.write(
        "rankdiff.toml",
        f"user_cases = 'cases.py'\nrequirements = {json.dumps([*SOURCE, 'torch==1.0'])}\n"
        f"env = {{HF_TOKEN = '{TOKEN}', WHOSE = 'shared', THREADS = 7}}\n"
        + "".join(
            f"[[build]]\npython = '{real_python}'\nrequirements = 'trainer=={each}'\nenv.WHOSE = 'own'\n"
            for each in versions
        ),
    )
    return Run(project.folder / "run", "user", "--backend", "gloo", cwd=project.folder)


@pytest.mark.slow
def test_a_package_that_differs_between_the_builds_takes_the_blame(real_python, project):
    run = run_with_trainers(real_python, project, "1.0", "2.0")
    (regression,) = run.findings("regression")
    assert regression["blame"] == "environment" and "trainer (1.0 and 2.0)" in run.stdout


def test_ranks_get_packages_and_variables_and_no_value_is_stored(real_python, project):
    run = run_with_trainers(real_python, project, "2.0")
    assert [r["status"] for r in run.results if r["case"].endswith("sees")] == ["pass"], run.stdout
    stored = "".join(path.read_text() for path in run.folder.rglob("*") if path.is_file())
    assert "logging in with $HF_TOKEN" in stored and "KeyError: '$HF_TOKEN'" in stored
    assert TOKEN not in stored + run.stdout + run.stderr
    assert subprocess.run([real_python, "-B", "-c", "import trainer"], capture_output=True).returncode == 1


@pytest.mark.slow
def test_doctor_and_bisect_see_them_too(real_python, project):
    project.publish("patcher", "1.0", text="import os\nos.environ['NEEDED']")
    project.write(
        "rankdiff.toml",
        f"preload = 'patcher'\nrequirements = {json.dumps([*SOURCE, 'patcher'])}\n"
        + 2 * f"[[build]]\npython = '{real_python}'\nenv.NEEDED = 1\n",
    )
    assert "are not installed yet" in rankdiff("doctor", cwd=project.folder).stdout
    assert rankdiff("bisect", "cast", cwd=project.folder).stdout.startswith("good")
    assert "an all-reduce on 2 ranks is right" in rankdiff("doctor", cwd=project.folder).stdout


@pytest.mark.slow
def test_other_hosts_get_them_too(real_python, project, monkeypatch):
    project.publish("patcher", "1.0", text="import os\nos.environ['NEEDED']")
    project.write(
        "rankdiff.toml",
        f"preload = 'patcher'\nrequirements = {json.dumps([*SOURCE, 'patcher'])}\nenv.NEEDED = 1\n",
    )
    # Both hosts are this machine.
    project.write("bin/srun", '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\n"$@" & "$@"; wait')
    (project.folder / "bin/srun").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.folder / "bin"), prepend=":")
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setenv("SLURM_LAUNCH_NODE_IPADDR", "127.0.0.1")
    flags = ["--case", "collective/world=2/op=all_reduce", "--hosts", 2, "--python", real_python]
    run = Run(project.folder / "run", *flags, "--backend", "gloo", cwd=project.folder)
    assert (run.code, run.report["cells"][0]["evidence"]["hosts"]) == (0, 2)
