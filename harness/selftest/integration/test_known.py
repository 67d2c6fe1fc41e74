"""Known defects and waivers, on real builds."""

import pytest

from support import PRELOADS, Run, builds, cases, known_defects, planted, rankdiff

RAW_GROUP_BREAK = "collective/op=all_gather_into_tensor/group=raw"
OWN = """
[[defect]]
id = "ours"
reason = "Our patch rounds."
when = "{when}"
statuses = "mismatch"
symptoms = "wrong values in"
"""


@pytest.mark.parametrize("damage", ["values", "garbage", "memory"])
def test_a_fault_planted_inside_a_known_condition_is_not_masked(tmp_path, damage):
    wanted = {
        "bool_sum",
        "in_place_ignores_strides",
        "mesh_rank_order",
        "flattened_uneven_shards",
        "flattened_average",
        "backward_dtype_ignored",
    }
    if damage == "garbage":
        wanted.remove("bool_sum")  # as a truth value, 12345 is the right result
    examples = [defect["example"] for defect in known_defects() if defect["id"] in wanted]
    run = Run(
        tmp_path,
        *cases(*examples),
        *builds("2.12.1"),
        "--backend",
        "gloo",
        "--shrink",
        0,
        "--preload",
        f"{PRELOADS}/second_fault.py:{damage}",
    )
    assert run.code == 1
    assert [(result["status"], result.get("known")) for result in run.results] == [("mismatch", None)] * len(
        wanted
    )


def test_garbage_is_not_taken_for_a_defect_that_scrambles_its_result(tmp_path):
    scrambled = [
        "collective/op=all_reduce/shape=1031/layout=strided",
        "collective/op=all_reduce/reduce=avg/layout=strided",
        "redistribute/mesh=2/ranks=1,0/from=S0/to=R/order=1/chain=square",
        "redistribute/mesh=2/ranks=1,0/from=S0/to=R/order=1/backward_dtype=f64",
    ]
    flags = [*cases(*scrambled), *builds("2.14.1"), "--backend", "gloo", "--shrink", 0]
    stock = Run(tmp_path / "stock", *flags)
    assert (
        sorted(r["known"] for r in stock.results)
        == ["in_place_ignores_strides"] * 2 + ["mesh_rank_order"] * 2
    )
    run = Run(tmp_path / "run", *flags, "--preload", f"{PRELOADS}/second_fault.py:garbage")
    assert run.code == 1
    assert [(r["status"], r.get("known")) for r in run.results] == [("mismatch", None)] * 4


def test_a_known_regression_fails_until_it_is_waived(tmp_path):
    old = Run(tmp_path / "old", *cases(RAW_GROUP_BREAK), *builds("2.12.1"))
    new = Run(tmp_path / "new", *cases(RAW_GROUP_BREAK), *builds("2.13.0"), "--baseline", old.folder)
    assert new.code == 1
    assert new.findings("regression")[0]["unaffected"] == ["2.12.1"]

    def diff(extra, *flags):
        (tmp_path / "waive.toml").write_text(f'[[defect]]\nid = "raw_group_all_gather_into_tensor"\n{extra}')
        return rankdiff("diff", old.folder, new.folder, "--waive", tmp_path / "waive.toml", *flags)

    assert diff("expires = 2999-01-01").returncode == 0
    assert ", waived" in diff("").stdout
    assert diff("", "--strict").returncode == 1
    assert diff("expires = 2020-01-01").returncode == 1
    assert "expired on 2020-01-01" in diff("expires = 2020-01-01").stdout


def test_the_users_entries_are_matched_and_audited(tmp_path):
    (tmp_path / "known.toml").write_text(OWN.format(when="op=all_reduce dtype=f64"))
    (tmp_path / "rankdiff.toml").write_text(
        'known = "known.toml"\nselect = "collective/op=all_reduce/world=2"'
    )
    stock = Run(tmp_path / "stock", *builds("2.14.1"), "--shrink", 0, cwd=tmp_path)
    assert "the entry ours in known.toml is stale" in stock.stdout
    run = Run(
        tmp_path / "run", *builds("2.14.1"), *planted("all_reduce_f64_in_f32"), "--shrink", 0, cwd=tmp_path
    )
    assert run.code == 0
    assert "ours" in {finding.get("known") for finding in run.findings("failure")}
    assert "entry ours" not in run.stdout

    assert rankdiff("diff", stock.folder, run.folder, cwd=tmp_path).returncode == 1
    (tmp_path / "broad.toml").write_text(OWN.format(when="suite=collective"))
    waived = rankdiff("diff", stock.folder, run.folder, "--waive", tmp_path / "broad.toml")
    assert waived.returncode == 0
    assert "broad.toml is over-broad" in waived.stdout
