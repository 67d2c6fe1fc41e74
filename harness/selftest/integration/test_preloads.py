"""The user's patches, on real builds."""

import os

import pytest

from support import PRELOADS, Run, builds, cases, python_of, rankdiff


@pytest.mark.slow
def test_a_patch_that_outlives_the_internals_it_reads_is_a_regression(tmp_path):
    patch = f"{PRELOADS}/stale_backward.py:apply"
    selector = "redistribute/mesh=2/shape=12x12/order=2/backward_dtype=none/forward_dtype=none"
    run = Run(tmp_path, selector, *builds("2.12.1", "2.13.0"), "--backend", "gloo", "--preload", patch)
    before = [result["status"] for result in run.results_of("2.12.1")]
    assert set(before) <= {"pass", "unsupported"}
    assert before.count("pass") >= 40
    assert run.code == 1
    (regression,) = run.findings("regression")
    assert "has no attribute 'backward_dtype'" in regression["symptom"]
    assert regression["cases"] >= before.count("pass")


def test_ignoring_grad_placements_gives_mismatches(tmp_path):
    run = Run(
        tmp_path, "to_local/mesh=2/order=1", *builds("2.14.1"), "--preload", "deaf_to_local", cwd=PRELOADS
    )
    wrong = [result for result in run.results if result["status"] == "mismatch" and "known" not in result]
    assert run.code == 1
    assert any("from=R/grad=Psum" in result["case"] for result in wrong)
    assert all("/grad=" in result["case"] for result in wrong)


def test_a_preload_that_fails_is_named(tmp_path):
    (tmp_path / "broken.py").write_text("raise RuntimeError('not today')")
    done = rankdiff(
        "run", "--python", python_of("2.14.1"), *cases("collective"), "--preload", "broken.py", cwd=tmp_path
    )
    assert done.returncode == 3
    assert done.stderr.endswith(f"broken.py failed (RuntimeError: not today, at {tmp_path}/broken.py:1)\n")


def test_another_legal_split_of_a_partial_is_drift(tmp_path):
    (tmp_path / "patch.py").write_text(
        "from torch.distributed.tensor import Partial\n"
        "Partial._partition_value = lambda self, t, mesh, dim: t * (mesh.get_local_rank(dim) == 0)\n"
    )
    common = [*builds("2.14.1"), *cases("distribute/to=Psum")]
    stock = Run(tmp_path / "stock", *common)
    patched = Run(
        tmp_path / "patched", *common, "--preload", tmp_path / "patch.py", "--baseline", stock.folder
    )
    assert patched.code == 0
    assert [finding["kind"] for finding in patched.report["findings"]] == ["drift"]
    assert rankdiff("diff", stock.folder, patched.folder).returncode == 0
    assert rankdiff("diff", stock.folder, patched.folder, "--fail-on", "drift").returncode == 1


def test_a_file_in_a_package_finds_its_package_and_an_edit_ends_resuming(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONSAFEPATH", "1")
    (tmp_path / "mylib").mkdir()
    (tmp_path / "mylib/other.py").write_text("")
    (tmp_path / "mylib/patches.py").write_text("from mylib import other\ndef apply(): pass\n")
    arguments = [*builds("2.14.1"), *cases("collective"), "--preload", "mylib/patches.py:apply"]
    assert Run(tmp_path / "run", *arguments, cwd=tmp_path).code == 0
    (tmp_path / "mylib/patches.py").write_text("def apply(): pass\n")
    assert rankdiff("run", *arguments, "--out", "run", "--resume", cwd=tmp_path).returncode == 2


def test_a_broken_installation_is_an_error_and_not_unsupported(tmp_path):
    (tmp_path / "broken.py").write_text(
        "import sys\n"
        "class Broken:\n"
        "    def find_spec(self, name, *rest):\n"
        "        if name == 'torch.distributed.nn.functional':\n"
        "            import absent_dependency\n"
        "sys.modules.pop('torch.distributed.nn.functional', None)\n"
        "sys.meta_path.insert(0, Broken())\n"
    )
    run = Run(
        tmp_path / "run",
        *builds("2.14.1"),
        *cases("collective/entry=nn/dtype=i16"),
        "--preload",
        tmp_path / "broken.py",
    )
    assert (run.code, run.results[0]["status"]) == (1, "error")


def test_a_case_that_needs_a_missing_numpy_is_skipped(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['numpy'] = None\n")
    run = Run(
        tmp_path / "run",
        *builds("2.14.1"),
        *cases("from_local/run_check=1"),
        "--backend",
        "gloo",
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
    )
    assert (run.code, run.results[0]["status"]) == (3, "skipped")
    assert "needs numpy" in run.stdout
