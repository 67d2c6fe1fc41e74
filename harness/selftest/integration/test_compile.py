"""The key `compile` of the DTensor and collective suites."""

from support import Run, builds, cases, planted, rankdiff

EAGER = "redistribute/mesh=2/shape=3x2/from=S0/to=R/order=1/incoming=S1"
COMPILED = f"{EAGER}/compile=aot_eager"
CALLED_TWICE = "collective/world=2/op=all_reduce/shape=4/entry=functional/compile=aot_eager/warmup=shape"


def test_a_fault_in_the_compiled_backward_shows_in_the_compiled_case_alone(tmp_path):
    flags = ["--backend", "gloo", "--jobs", 1, "--shrink", 0]
    fault = planted("compiled_backward_spoils_a_moved_gradient")
    run = Run(tmp_path, *cases(EAGER, COMPILED, CALLED_TWICE), *builds("2.14.1"), *flags, *fault)
    statuses = {result["case"]: result["status"] for result in run.results}
    assert statuses == {EAGER: "pass", COMPILED: "mismatch", CALLED_TWICE: "pass"}
    (script,) = run.scripts(run.unknown())
    assert "torch.compile(" in script.read_text()


def test_only_torch_runs_compiled_cases():
    for driver in ("torch", "paddle", "libtorch", "nccl"):
        listed = rankdiff("list", "--driver", driver, "--world", 2)
        assert listed.returncode == 0, listed.stderr
        assert ("/compile=" in listed.stdout) == (driver == "torch")
