"""What can be shown of the GPU code without a GPU. gpu_tests.py has the rest."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import PROGRAM, ROOT, Run, cases, python_of, rankdiff

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no CUDA Toolkit")
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
ALL_REDUCE = cases("collective/world=1/op=all_reduce")


@pytest.fixture(scope="module")
def cuda_python():
    added = rankdiff("builds", "add", "--gpu", "torch==2.15.0")
    assert added.returncode == 0, added.stderr
    return added.stdout.strip()


def test_the_program_links_no_framework_and_no_gpu_library():
    linked = subprocess.check_output(["ldd", PROGRAM], text=True)
    assert [name for name in ["libcuda", "libnccl", "libtorch"] if name in linked] == []


@pytest.mark.skipif(not shutil.which("micromamba"), reason="there is no micromamba")
def test_conda_gives_no_cpu_build_in_place_of_a_cuda_one(monkeypatch, tmp_path):
    monkeypatch.setenv("RANKDIFF_CACHE", str(tmp_path))  # or other tests would wait for the cache's lock
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "")  # as on a machine without a GPU
    done = rankdiff("builds", "add", "--gpu", "conda:pytorch==2.10.0")
    assert (done.returncode, done.stdout) == (3, "")
    assert "set CONDA_OVERRIDE_CUDA" in done.stderr


@pytest.mark.slow
def test_every_driver_loads_a_cuda_build_and_says_that_nothing_ran(cuda_python, tmp_path):
    """This compiles and links the LibTorch driver with ProcessGroupNCCL."""
    flags = ["--python", cuda_python, "--driver", "torch,libtorch,nccl", "--backend", "nccl"]
    run = Run(tmp_path / "all", *flags, *ALL_REDUCE, env=NO_GPU)
    assert (run.code, run.report["findings"]) == (3, [])
    assert [cell["skip_reason"] for cell in run.report["cells"]] == ["no GPU found"] * 3
    (evidence,) = {tuple(cell["evidence"].items()) for cell in run.report["cells"]}
    assert dict(evidence)["kind"] == "not_run"

    (library,) = Path(cuda_python).parents[1].glob("lib/*/site-packages/nvidia/nccl/lib/libnccl.so.2")
    alone = Run(tmp_path / "alone", "--library", library, *cases("nccl"), env=NO_GPU)
    assert [cell["id"] for cell in alone.report["cells"]] == [f"{dict(evidence)['nccl']}/nccl/nccl/w2"]
    assert alone.code == 3


def test_the_bundle_runs_in_a_clean_folder_and_passes_nothing_without_a_gpu(tmp_path):
    subprocess.run([ROOT / "ci/gpu-bundle", tmp_path / "bundle"], check=True)
    assert sum(file.stat().st_size for file in (tmp_path / "bundle").rglob("*")) < 50 * 10**6
    shutil.rmtree(tmp_path / "bundle")
    clean = tmp_path / "a clean folder"
    clean.mkdir()
    subprocess.run(["tar", "xf", tmp_path / "bundle.tar.gz"], cwd=clean, check=True)

    for program in (clean / "bundle/bin").iterdir():
        lines = subprocess.check_output(["ldd", program], text=True).splitlines()
        foreign = {line.split()[0] for line in lines if "=>" in line and str(clean) not in line}
        assert foreign <= {"libc.so.6", "libm.so.6"}

    bare = {"PATH": "/usr/bin:/bin", "HOME": str(clean), "CUDA_VISIBLE_DEVICES": ""}
    command = ["bundle/gpu-check", "out", python_of("2.14.1")]
    done = subprocess.run(command, cwd=clean, env=bare, capture_output=True, text=True, check=False)
    assert done.returncode == 77, done.stdout + done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()[-5:-1]] == ["SKIPPED"] * 4
    cells = json.loads((clean / "out/run/report.json").read_text())["cells"]
    assert {(cell["evidence"]["kind"], cell["counts"]["pass"]) for cell in cells} == {("not_run", 0)}
