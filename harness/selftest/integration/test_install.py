"""The wheel, `cmake --install` with the example project, and the Debian package, all from the built tree.

ci/install-check builds the wheel from scratch.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from local_index import FAULT, isolate, publish
from support import PROGRAM, ROOT, python_of, rankdiff

BUILT = Path(PROGRAM).parent
UV = Path(sys.executable).parent / "uv"
CASE = "collective/world=2/op=all_reduce"


def call(*command, code=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    call("cmake", "--install", BUILT, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def configure(prefix, folder, tests, code=0):
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(user NONE)\nenable_testing()\n"
        f"find_package(rankdiff REQUIRED)\n{tests}\n"
    )
    said = call("cmake", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}", code=code)
    return " ".join(said.split())


def listed_tests(build):
    tests = json.loads(call("ctest", "--test-dir", build, "--show-only=json-v1"))["tests"]
    return {
        test["name"]: {"command": test.get("command"), **{p["name"]: p["value"] for p in test["properties"]}}
        for test in tests
    }


def outcomes(build, *arguments, code=0):
    call("ctest", "--test-dir", build, "--output-junit", "ctest.xml", *arguments, code=code)
    cases = ElementTree.parse(build / "ctest.xml").iter("testcase")
    return {case.get("name"): case.get("status") for case in cases}


def test_the_program_needs_only_the_c_library(prefix):
    needed = set(re.findall(r"(\S+)\.so\S* =>", call("ldd", prefix / "bin/rankdiff")))
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libdl", "libpthread"}
    assert not [file for file in prefix.rglob("*.cmake") if str(ROOT) in file.read_text()]


def test_the_wheel_installs_a_build_and_finds_its_fault_with_no_uv_on_the_path(tmp_path, monkeypatch):
    # scikit-build-core packs what this project installs, and so compiles nothing.
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(built NONE)\n"
        f'install(SCRIPT "{BUILT}/cmake_install.cmake")\n'
    )
    build = f"import scikit_build_core.build as b; b.build_wheel({str(tmp_path)!r})"
    call(sys.executable, "-c", build, cwd=ROOT, env={**os.environ, "SKBUILD_CMAKE_SOURCE_DIR": str(tmp_path)})
    (wheel,) = tmp_path.glob("*.whl")
    version = rankdiff("--version").stdout.split()[1]
    assert wheel.name.startswith(f"rankdiff-{version}-py3-none-linux_")
    with zipfile.ZipFile(wheel) as archive:
        metadata = archive.read(f"rankdiff-{version}.dist-info/METADATA").decode()
    assert re.findall(r"^Requires-Dist: (.*)", metadata, re.MULTILINE) == ["uv>=0.9.8"]

    publish(tmp_path / "index", "2.13.0", faulty=True)
    call(UV, "venv", "--no-project", "--python", sys.executable, tmp_path / "venv")
    call(UV, "pip", "install", "--offline", "--no-cache", "--no-deps", "--python", tmp_path / "venv", wheel)
    configure(tmp_path / "venv", tmp_path, "rankdiff_add_tests(SELECT cast)")

    isolate(tmp_path, monkeypatch)
    (tmp_path / "bin/uv").rename(tmp_path / "venv/bin/uv")  # where the dependency goes
    spec = f"torch==2.13.0 --index-url {(tmp_path / 'index').as_uri()}"
    arguments = ["--case", CASE, "--build", spec, "--preload", "nightly_patch", "--jobs", 1, "--shrink", 0]
    said = call(tmp_path / "venv/bin/rankdiff", "run", *arguments, "--out", "run", cwd=tmp_path, code=1)
    assert "1 mismatch" in said
    assert (tmp_path / "run/index.html").exists()
    assert not (tmp_path / "cache/installers").exists()


def test_the_debian_package_holds_the_same_files_and_depends_on_the_c_library(prefix, tmp_path):
    call("cpack", "--config", BUILT / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("rankdiff_*.deb")
    assert re.fullmatch(r"libc6 \(.*\)\n", call("dpkg-deb", "--field", package, "Depends"))
    call("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert {file.relative_to(usr) for file in usr.rglob("*")} == {
        file.relative_to(prefix) for file in prefix.rglob("*")
    }
    assert call(usr / "bin/rankdiff", "list", "cast") == rankdiff("list", "cast").stdout


def test_the_example_project_uses_the_reference_and_runs_its_cells(prefix, tmp_path):
    source = shutil.copytree(ROOT / "examples/ctest", tmp_path / "my project")
    build = source / "build"
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DTORCH_PYTHON={python_of('2.14.1')}"]
    call("cmake", "-S", source, "-B", build, *options)
    call("cmake", "--build", build)

    tests = listed_tests(build)
    assert set(tests) == {"rows"} | {
        f"rankdiff.installed.torch.{backend}.w{world}.{suite}"
        for backend in ("gloo", "nccl")
        for world in (2, 4)
        for suite in ("collective", "to_local")
    }
    test = tests["rankdiff.installed.torch.nccl.w4.to_local"]
    assert set(test["LABELS"]) == {"rankdiff", "installed", "torch", "nccl", "gpu", "w4", "to_local"}
    assert (test["PROCESSORS"], test["RESOURCE_LOCK"]) == (4, ["rankdiff_gpus"])

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        assert outcomes(build, "-R", "rows|w2.collective") == {
            "rows": "run",
            "rankdiff.installed.torch.gloo.w2.collective": "run",
            "rankdiff.installed.torch.nccl.w2.collective": "notrun",
        }


def test_a_fault_and_a_broken_interpreter_fail_and_are_not_skipped(prefix, tmp_path):
    (tmp_path / "patch.py").write_text(FAULT)
    configure(
        prefix,
        tmp_path,
        f"rankdiff_add_tests(NAME a PYTHON {python_of('2.14.1')} CASES {CASE} BACKENDS gloo PRELOAD patch.py"
        " ARGS --shrink 0)\n"
        f"rankdiff_add_tests(NAME b PYTHON /no/such/python CASES {CASE} BACKENDS nccl)",
    )
    earlier = tmp_path / "build/rankdiff-runs/a.python3.torch.gloo.w2.collective"
    shutil.copytree(ROOT / "reports/samples/schema-1", earlier)
    assert set(outcomes(tmp_path / "build", code=8).values()) == {"fail"}
    assert json.loads((earlier / "results.jsonl").read_text())["status"] == "mismatch"


def test_the_skip_code_does_not_hide_what_the_baseline_ran(tmp_path):
    baseline = shutil.copytree(ROOT / "reports/samples/schema-1", tmp_path / "baseline")
    for file in baseline.iterdir():
        file.write_text(file.read_text().replace("nccl", "other").replace("gloo", "nccl"))
    ran = json.loads((baseline / "results.jsonl").read_text().splitlines()[0])
    arguments = ["--case", ran["case"], "--backend", "nccl", "--baseline", baseline, "--skip-code", 77]
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    done = rankdiff("run", "--python", python_of("2.14.1"), *arguments, cwd=tmp_path, env=environment)
    assert done.returncode == 3, done.stderr


def test_the_cells_hold_every_case_once():
    selection = ["collective/world=2/op=gather", "collective/world=4/op=reduce", "cast", "--case", CASE]
    cases = []
    for line in rankdiff("cells", *selection, "--backend", "gloo").stdout.splitlines():
        _, _, _, world, *arguments = line.split()
        cases += call(PROGRAM, "list", *arguments, "--world", world).splitlines()
    assert sorted(cases) == sorted(rankdiff("list", *selection).stdout.splitlines()) != []


def test_builds_drivers_and_own_cases_each_get_tests(prefix, tmp_path):
    (tmp_path / "own.py").touch()
    configure(
        prefix,
        tmp_path,
        'rankdiff_add_tests(BUILD torch==2.13.0 "next=torch@nightly --index-url file:///index" file:///a/b.whl?token'
        " DRIVERS torch libtorch BACKENDS gloo SELECT cast user USER_CASES own.py LABELS slow TIMEOUT 9)",
    )
    tests = listed_tests(tmp_path / "build")
    assert set(tests) == {
        f"rankdiff.{build}.{cell}"
        for build in ("torch-2.13.0", "next", "b.whl")
        for cell in ("torch.gloo.w1.cast", "libtorch.gloo.w1.cast", "torch.gloo.user")
    }
    own = tests["rankdiff.next.torch.gloo.user"]
    assert own["command"][-1] == "next=torch@nightly --index-url file:///index"
    assert str(tmp_path / "own.py") in own["command"]
    assert (own["TIMEOUT"], "slow" in own["LABELS"]) == (9, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("SELECT colective", "did you mean 'collective'"),
        ("SUITES cast", "unknown arguments: SUITES"),
        ('PYTHON "${unset}"', "PYTHON has no value"),
        ("PYTHON /a/python /b/python SELECT cast", "give each build a LABEL="),
    ],
)
def test_a_bad_call_stops_the_configuration(prefix, tmp_path, arguments, cause):
    assert cause in configure(prefix, tmp_path, f"rankdiff_add_tests({arguments})", code=1)
