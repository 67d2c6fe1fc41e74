"""What can be shown of the GPU code without a GPU. gpu_tests.py has the rest."""

import json
import os
import re
import shutil
import subprocess
import tarfile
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


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """A folder with nothing but the unpacked bundle."""
    made = tmp_path_factory.mktemp("made")
    subprocess.run([ROOT / "ci/gpu-bundle", made / "bundle"], check=True)
    shutil.rmtree(made / "bundle")
    folder = tmp_path_factory.mktemp("a clean folder")
    subprocess.run(["tar", "xf", made / "bundle.tar.gz"], cwd=folder, check=True)
    return folder


def gpu_check(clean, *arguments):
    bare = {"PATH": "/usr/bin:/bin", "HOME": str(clean), "CUDA_VISIBLE_DEVICES": ""}
    command = ["bundle/gpu-check", *arguments]
    done = subprocess.run(command, cwd=clean, env=bare, capture_output=True, text=True, check=False)
    assert done.returncode == 77, done.stdout + done.stderr


def test_the_bundle_is_small_and_brings_its_libraries_but_no_stand_in(clean):
    assert sum(file.stat().st_size for file in (clean / "bundle").rglob("*")) < 50 * 10**6
    assert [*(clean / "bundle").rglob("libcuda*"), *(clean / "bundle").rglob("libnccl*")] == []
    for program in (clean / "bundle/bin").iterdir():
        lines = subprocess.check_output(["ldd", program], text=True).splitlines()
        foreign = {line.split()[0] for line in lines if "=>" in line and str(clean) not in line}
        assert foreign <= {"libc.so.6", "libm.so.6"}


def test_gpu_check_passes_nothing_without_a_gpu_and_would_run_all_of_one_rank_and_no_hang(clean):
    gpu_check(clean, "out", python_of("2.14.1"))
    out = clean / "out"
    assert [line.split()[0] for line in (out / "summary.txt").read_text().splitlines()] == ["SKIPPED"] * 10
    cells = json.loads((out / "run/report.json").read_text())["cells"]
    assert {(cell["evidence"]["kind"], cell["counts"]["pass"]) for cell in cells} == {("not_run", 0)}

    one_rank = [json.loads(line)["case"] for line in (out / "run/results.jsonl").read_text().splitlines()]
    one_rank += (out / "fp8.log").read_text().split() + (out / "suspects.log").read_text().split()
    smoke = rankdiff("list", "--world", 1).stdout.split()
    base_set = rankdiff("list", "collective/world=1").stdout.split()  # smoke was chosen on Gloo alone
    assert sorted(one_rank) == sorted({*smoke, *base_set})
    two_ranks = (out / "run-two-ranks.log").read_text().split()
    assert {"collective", "redistribute", "operator", "sequence", "train"} < {
        c.split("/")[0] for c in two_ranks
    }
    may_hang = re.compile("^collective.*(invalid=|out_dtype=|layout=strided|layout=transposed)")
    assert list(filter(may_hang.search, two_ranks)) == []


@pytest.mark.slow
def test_gpu_check_starts_a_cuda_build_from_pypi_and_packs_its_results(clean, cuda_python):
    gpu_check(clean, "--pack", "packed", cuda_python)
    assert sorted(file.name for file in (clean / "packed").iterdir()) == ["results.tar.gz", "summary.txt"]
    with tarfile.open(clean / "packed/results.tar.gz") as results:
        (cell,) = json.load(results.extractfile("results/run/report.json"))["cells"]
    assert (cell["skip_reason"], "nccl" in cell["evidence"]) == ("no GPU found", True)

    layer = [*cases("float8_linear/world=1"), "--python", cuda_python, "--backend", "gloo"]
    run = Run(clean / "layer", *layer, env={**NO_GPU, "PYTHONPATH": str(clean / "bundle/site")})
    assert [result["status"] for result in run.results] == ["pass"]
