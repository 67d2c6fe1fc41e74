"""Parity cases: right splits pass, and each mistake is found at its layer and named."""

import subprocess
from pathlib import Path

import pytest

from browser import chromium, visit, watched_page
from support import ROOT, Run, builds, python_of, rankdiff

CASES = Path(__file__).with_name("parity_cases.py")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parity") / "run"
    return Run(folder, "user", "--user-cases", CASES, *builds("2.14.1"), "--backend", "gloo")


def result_of(run, name):
    (result,) = (result for result in run.results if result["case"].endswith(f"/name={name}"))
    return result


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("tp_and_fsdp", "bf16 and f32"),
        ("ddp_with_adam", "f32"),
        ("fsdp1", "f32"),
        ("batch_norm", "f32"),
        ("mixed_precision", "mixed precision"),
        ("split_by_hand", "f32"),
    ],
)
def test_a_right_split_agrees_in_every_tensor(run, name, types):
    result = result_of(run, name)
    assert (result["status"], result["judged"]) == ("pass", "noise")
    assert f"agree with the whole model in {types};" in result["detail"]
    assert {layer["state"] for layer in result["layers"]} == {"agrees"}
    # 14 outputs, the inputs of two dropouts and 14 names of parameters, each with two tensors, and the loss.
    assert len(result["layers"]) == 2 * (14 + 2 + 14) + 1


@pytest.mark.parametrize(
    ("name", "start", "words"),
    [
        ("wrong_no_reduction", "blocks.1.down: in the forward", "a missing reduction: the sum over tp"),
        ("wrong_bias", "blocks.1.down: in the forward", "a bias that is added on every rank of tp"),
        ("wrong_backward", "blocks.1.norm: in the backward", "from the backward of blocks.1.up\n"),
        ("wrong_between_layers", "blocks.1, before drop: in the forward", "a factor of 1.001"),
        ("wrong_sum", "blocks.1.down.bias: in the backward", "a factor of 2, the size of dp"),
        ("wrong_untied", "embed.weight: in the backward", "no longer tied to head.weight"),
        ("wrong_replicas", "blocks.0.norm.bias: in the backward", "differs between ranks 0, 1"),
        ("wrong_slightly", "blocks.0.up: in the forward", "floor in f32\nthis fits: a factor of 1.002\n"),
    ],
)
def test_a_mistake_is_found_where_it_is_made(run, name, start, words):
    result = result_of(run, name)
    assert (result["status"], run.code) == ("mismatch", 1)
    assert result["detail"].startswith(start)
    assert words in result["detail"]


def test_a_batch_that_every_rank_would_get_whole_is_refused(run):
    assert "to be split, batch(...) must return a tensor" in result_of(run, "cannot_be_split")["symptom"]


def test_randomness_is_named_and_is_no_pass(run):
    assert result_of(run, "draws_numbers")["status"] == "skipped"
    assert any(
        "could not be judged: blocks.1.up gives other values" in line for line in run.report["not_run"]
    )


def test_the_dashboard_plots_the_layers(run):
    (n,) = (i for i, one in enumerate(run.report["findings"]) if one["minimal"].endswith("wrong_bias"))
    with chromium() as browser, watched_page(browser) as page:
        visit(page, run.folder, f"view=finding&n={n}")
        page.evaluate("new Promise(requestAnimationFrame)")
        sets = page.evaluate("Object.values(Chart.instances)[0].data.datasets.map(s => [s.label, s.data])")
        (first,), floors = dict(sets)["First to diverge"], dict(sets)["Noise floor"]
        assert first["y"] > 1000 * next(point["y"] for point in floors if point["x"] == first["x"])
        assert "blocks.1.down" in page.locator("tr", has_text="first").inner_text()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "code"), [("ddp_with_adam", 0), ("mixed_precision", 0), ("wrong_sum", 1)])
def test_the_script_of_a_parity_case_gives_its_verdict(tmp_path, name, code):
    script = tmp_path / "script.py"
    script.write_text(rankdiff("repro", f"user/mesh=2/name={name}", "--user-cases", CASES).stdout)
    done = subprocess.run([python_of("2.14.1"), "-B", script], capture_output=True, text=True, check=False)
    assert (done.returncode, "FAIL: " in done.stderr) == (code, bool(code)), done.stderr


@pytest.mark.slow
def test_models_of_transformers_pass(tmp_path):
    files = [ROOT / "examples/llama_parity.py", ROOT / "harness/selftest/detection/parity_models.py"]
    (tmp_path / "rankdiff.toml").write_text(
        f'requirements = ["transformers"]\nuser_cases = {[str(file) for file in files]}\n'
    )
    run = Run(tmp_path / "run", "user", *builds("2.14.1"), "--backend", "gloo", cwd=tmp_path)
    assert (run.code, [result["status"] for result in run.results]) == (0, ["pass"] * 17)
