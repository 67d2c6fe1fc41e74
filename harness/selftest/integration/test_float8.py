"""The fp8 layer and the casts, on real torchao."""

import os

import pytest

from support import PRELOADS, WITH_TORCHAO, Run, builds, cases, in_ci, keys_of, planted, rankdiff, run_scripts

INCIDENT = "float8_backward_under_autocast"


def failures(run):
    return [result for result in run.results if result["status"] not in ("pass", "unsupported")]


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    return Run(
        tmp_path_factory.mktemp("smoke"),
        "float8_linear",
        *builds(WITH_TORCHAO),
        "--backend",
        "gloo",
        *in_ci("--world", "1,2"),
    )


def test_the_backward_fails_exactly_where_the_grad_input_gemm_is_disabled_under_autocast(smoke):
    def is_hit(keys):
        disabled = "weight_for_grad_input" in keys.get("disabled", "") and "paired" not in keys
        return disabled and keys.get("autocast") not in (None, keys.get("dtype", "f32"))

    hit = [result for result in smoke.results if is_hit(keys_of(result["case"]))]
    assert hit == [result for result in smoke.results if result.get("known") == INCIDENT]
    assert len({keys_of(result["case"])["disabled"] for result in hit}) == 4
    assert [finding["cases"] for finding in smoke.findings("failure") if finding["known"] == INCIDENT] == [
        len(hit)
    ]


def test_every_other_case_passes_or_is_known(smoke):
    assert smoke.code == 0
    assert {result["known"] for result in failures(smoke)} == {INCIDENT, "float8_all_gather_uneven"}
    assert sum(result["status"] == "unsupported" for result in smoke.results) < 10
    assert smoke.report["cells"][0]["build"]["packages"] == {"torchao": "0.18.0"}


@pytest.mark.slow
def test_scripts_show_the_defects_and_pass_without_one(smoke, tmp_path):
    passing = [
        "float8_linear/parallel=colwise/bias=1/autocast=f16",
        "float8_linear/disabled=input,grad_output,input_for_grad_weight/bias=1",
        "float8_linear/disabled=input/paired=0",
        "cast/from=bf16/to=e4m3fn",
    ]
    scripts = [tmp_path / f"{number}.py" for number in range(len(passing))]
    for script, case in zip(scripts, passing):
        script.write_text(rankdiff("repro", case).stdout)
    outcomes = run_scripts(WITH_TORCHAO, smoke.scripts(smoke.findings("failure")) + scripts)
    assert [code for code, _ in outcomes] == [1, 1, 0, 0, 0, 0], outcomes


@pytest.mark.slow
@pytest.mark.parametrize("capability", ["default", "avx2"])
def test_with_the_cast_repaired_the_layer_is_right_on_each_instruction_set(tmp_path, capability):
    arguments = ["float8_linear/fp8_comm=0/compile=none", "cast", "--world", "1,2", "--backend", "gloo"]
    run = Run(
        tmp_path,
        *arguments,
        *builds(WITH_TORCHAO),
        "--preload",
        PRELOADS / "repaired_float8.py",
        env={**os.environ, "ATEN_CPU_CAPABILITY": capability},
    )
    assert {result["status"] for result in run.results} == {"pass"}


def test_a_faulty_cast_is_shrunk_to_one_input(tmp_path):
    run = Run(
        tmp_path, "cast/to=e5m2", *builds("2.14.1"), "--backend", "gloo", *planted("cast_e5m2_ties_away")
    )
    (finding,) = run.unknown()
    assert finding["minimal"].startswith("cast/from=f32/to=e5m2/input=")


def test_asking_for_the_suite_without_torchao_is_work_left_undone(tmp_path):
    run = Run(tmp_path, *cases("float8_linear"), *builds("2.14.1"))
    assert run.code == 3
    assert "pip install torchao" in run.stdout
