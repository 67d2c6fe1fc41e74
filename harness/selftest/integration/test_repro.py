"""A case's script must come to the verdict that the harness comes to."""

import pytest

from support import Run, builds, cases, rankdiff, run_scripts

EXIT_CODES = {"pass": 0, "mismatch": 1, "error": 1, "crash": 1, "unsupported": 2, "skipped": 2}


@pytest.mark.slow
def test_scripts_agree_with_the_harness(tmp_path):
    rare = [
        "collective/world=3/dtype=bf16/shape=9/values=rounding",
        "collective/op=all_gather/shape=70001/values=repeating",
        "collective/op=broadcast/invalid=root",
        "collective/op=reduce_scatter_tensor/shape=scalar",
        "collective/op=all_gather_tensor/entry=method",
        "redistribute/mesh=3/dtype=f16/from=Psum/values=rounding",
        "redistribute/mesh=2x2/dtype=i8/from=Pavg,Psum/to=Pavg,Psum",
        "distribute/mesh=2x2/shape=5x3/to=SS0x2,Pmax/source=none",
    ]
    sample = rankdiff("list", "--shard", "1/90", "--world", "1,2,3,4").stdout.split()
    small = [case for case in sample if "262147" not in case and "66048" not in case]
    run = Run(tmp_path / "run", *cases(*rare, *small), *builds("2.14.1"), "--backend", "gloo", "--shrink", 0)
    scripts = [tmp_path / f"{number}.py" for number in range(len(run.results))]
    for script, result in zip(scripts, run.results):
        script.write_text(rankdiff("repro", result["case"]).stdout)
    assert {result["status"] for result in run.results} == set(EXIT_CODES)
    for result, (code, output) in zip(run.results, run_scripts("2.14.1", scripts)):
        assert code == EXIT_CODES[result["status"]], (result["case"], output)


def test_a_large_case_with_repeating_values_has_a_short_script():
    assert (
        len(rankdiff("repro", "collective/op=all_gather_into_tensor/shape=300000/values=repeating").stdout)
        < 10_000
    )


def test_the_script_of_a_call_that_torch_lacks_says_so(tmp_path):
    (tmp_path / "script.py").write_text(
        rankdiff("repro", "collective/op=all_gather_tensor/entry=method").stdout
    )
    ((code, output),) = run_scripts("2.14.1", [tmp_path / "script.py"])
    assert (code, "torch has no all_gather_tensor with entry=method" in output) == (2, True)


def test_the_script_of_a_passing_call_on_a_subgroup_passes(tmp_path):
    case = "collective/world=3/op=all_gather_single/shape=4/group=sub/entry=functional"
    (tmp_path / "script.py").write_text(rankdiff("repro", case).stdout)
    assert [code for code, _ in run_scripts("2.14.1", [tmp_path / "script.py"])] == [0]
