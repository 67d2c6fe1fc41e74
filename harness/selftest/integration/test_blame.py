"""Whose fault it is, with the user's patches loaded."""

import pytest

from support import Run, builds, cases, scripts_that_fail

# It cures the ignored backward_dtype of 2.12.1, and reads a field that 2.13.0 no longer has.
PATCH = """\
from torch.distributed.tensor._redistribute import Redistribute

original = Redistribute.backward

def backward(ctx, gradient):
    if ctx.backward_dtype is not None:
        ctx.original_dtype = ctx.backward_dtype
    return original(ctx, gradient)

Redistribute.backward = staticmethod(backward)
"""

# It cures the raw-group break of 2.13.0, and doubles what a broadcast sends.
WORKAROUND = """\
import torch.distributed as dist

real = dist.broadcast
dist.all_gather_into_tensor = lambda out, tensor, group: group._allgather_base(out, tensor).wait()
dist.broadcast = lambda tensor, **options: real(tensor.mul_(2), **options)
"""

BACKWARD = "redistribute/mesh=2/shape=4/from=S0/to=R/order=1"
STRIDED = "collective/world=2/op=all_reduce/shape=2/layout=strided"
RAW = "collective/world=2/op=all_gather_into_tensor/group=raw"
BROADCAST = "collective/world=2/op=broadcast/values=small"


@pytest.fixture(scope="module")
def stale(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stale")
    (folder / "patch.py").write_text(PATCH)
    flags = ["--blame", "--preload", folder / "patch.py", "--backend", "gloo"]
    return Run(folder / "run", *builds("2.12.1", "2.13.0"), *cases(BACKWARD, STRIDED, RAW), *flags)


def test_each_finding_names_the_one_at_fault(stale):
    blamed = {(f["kind"], f["minimal"].split("/")[0], f["blame"]) for f in stale.report["findings"]}
    assert blamed == {
        ("regression", "redistribute", "patch"),
        ("regression", "collective", "torch"),
        ("failure", "collective", "torch"),
    }
    assert stale.code == 1


def test_the_patchs_line_comes_from_the_traceback(stale):
    (finding,) = [f for f in stale.report["findings"] if f["blame"] == "patch"]
    assert finding["blame_evidence"].endswith("patch.py:6")
    assert scripts_that_fail("2.13.0", stale.scripts([finding])) == [True]


def test_only_the_patchs_own_script_loads_it(stale):
    for finding in stale.report["findings"]:
        assert ("patch.py" in (stale.folder / finding["repro"]).read_text()) == (finding["blame"] == "patch")


def test_a_replaced_function_that_changed_upstream_is_named(stale):
    (note,) = [note for note in stale.report["patch_notes"] if "upstream" in note]
    assert "Redistribute.backward" in note and note.endswith(
        "patch.py:5 replaces, changed upstream from 2.12.1 to 2.13.0"
    )


@pytest.mark.slow
def test_a_patch_that_is_no_longer_needed_and_a_silent_fault(tmp_path):
    (tmp_path / "fix.py").write_text(WORKAROUND)
    (tmp_path / "rankdiff.toml").write_text('patches = "fix.py"\nbackends = "gloo"\nshrink = 0\n')
    run = Run(tmp_path / "run", *builds("2.13.0", "2.14.1"), *cases(RAW, BROADCAST), cwd=tmp_path)
    assert [note for note in run.report["patch_notes"] if "cure" in note] == [
        "on 2.13.0 the patch cures 1 case",
        "on 2.14.1 the patch cures nothing any more among the 2 cases compared; on 2.13.0 it cured 1",
    ]
    (finding,) = run.findings("failure", "2.14.1")
    assert (
        finding["blame"] == "patch"
        and f"distributed.broadcast ({tmp_path}/fix.py:5)" in finding["blame_evidence"]
    )


def test_a_patch_that_fails_on_import_is_a_finding(tmp_path):
    (tmp_path / "fix.py").write_text("\nfrom torch.distributed import a_name_that_is_gone\n")
    run = Run(tmp_path / "run", *builds("2.14.1"), *cases(RAW), "--blame", "--preload", tmp_path / "fix.py")
    (finding,) = run.report["findings"]
    assert (run.code, finding["blame"], finding["title"]) == (1, "patch", "the patch fails on import")
    assert "a_name_that_is_gone" in finding["symptom"] and "fix.py:2" in finding["symptom"]
