"""The suites `names` and `fsdp`, with faults planted in real builds."""

import pytest

from support import PRELOADS, Run, builds, cases, planted, run_scripts

INCIDENT = "names/world=2/wrapper=fsdp1/api=named_buffers/context=summon_full_params"
ACROSS = "fsdp/mesh=2/shape=1x1x2/wrapper=fully_shard/units=layers/checkpoint=builds"
RESIZED = "fsdp/mesh=2/shape=1x1x2/wrapper=fully_shard/checkpoint=resized"
ON_GLOO = ["--backend", "gloo", "--jobs", 1]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    selectors = ["names/world=2/wrapper=fsdp1/naming=plain/inner=none", "fsdp/mesh=2/checkpoint=none"]
    faults = ["--preload", PRELOADS / "leaky_buffer_names.py", *planted("fully_shard_ignores_reduce_dtype")]
    return Run(tmp_path_factory.mktemp("faulty"), *selectors, *builds("2.14.1"), *ON_GLOO, *faults)


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    fault = ["--preload", PRELOADS / "new_checkpoint_format.py"]
    folder = tmp_path_factory.mktemp("upgrade")
    return Run(folder, *cases(ACROSS, RESIZED), *builds("2.13.0", "2.14.1"), *ON_GLOO, *fault)


def findings_in(run, suite):
    return [finding for finding in run.unknown() if finding["minimal"].startswith(f"{suite}/")]


def test_a_prefix_that_leaks_into_buffer_names_is_found_by_generated_cases(faulty):
    (finding,) = findings_in(faulty, "names")
    assert finding["minimal"] == f"{INCIDENT}/depth=0"
    assert "['_fsdp_wrapped_module.cache', '_fsdp_wrapped_module.running'], not" in finding["detail"]
    assert INCIDENT in [result["case"] for result in faulty.results]
    for result in faulty.results:
        if result["case"].startswith("names/"):
            is_hit = "api=named_buffers/context=summon_full_params" in result["case"]
            assert result["status"] == ("mismatch" if is_hit else "pass"), result["case"]
    assert faulty.code == 1


def test_a_gradient_reduced_in_the_wrong_type_is_found_and_shrunk(faulty):
    findings = {finding["model"]: finding for finding in findings_in(faulty, "fsdp")}
    assert set(findings) == {"a cast left out", "a narrower type (bf16)"}
    assert (
        findings["a cast left out"]["minimal"]
        == "fsdp/mesh=2/shape=1x1x1/wrapper=fully_shard/reduce_dtype=bf16"
    )
    assert findings["a narrower type (bf16)"]["minimal"].endswith("/param_dtype=bf16/reduce_dtype=f32")
    assert {finding["symptom"] for finding in findings.values()} == {"wrong values in grads"}


def test_a_checkpoint_that_only_the_build_before_can_read_is_a_regression(upgrade):
    assert [result["status"] for result in upgrade.results_of("2.13.0")] == ["pass", "pass"]
    later = {result["case"]: result for result in upgrade.results_of("2.14.1")}
    assert (later[RESIZED]["status"], later[ACROSS]["status"]) == ("pass", "mismatch")
    assert "the checkpoint was saved by 2.13.0" in later[ACROSS]["detail"]
    (finding,) = upgrade.findings("regression")
    assert finding["minimal"] == "fsdp/mesh=2/shape=1x1x1/wrapper=fully_shard/checkpoint=builds"


@pytest.mark.slow
def test_the_scripts_show_the_faults_and_hand_a_checkpoint_over(faulty, upgrade, tmp_path, monkeypatch):
    monkeypatch.setenv("RANKDIFF_CHECKPOINT", str(tmp_path / "checkpoint"))
    across = upgrade.scripts(upgrade.findings("regression"))
    assert [code for code, _ in run_scripts("2.13.0", across)] == [0]
    outcomes = run_scripts("2.14.1", across + faulty.scripts(faulty.unknown()))
    assert [(code, "is WRONG" in output) for code, output in outcomes] == [(1, True)] * 4, outcomes
