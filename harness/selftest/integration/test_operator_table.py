"""The sharding rules that a run exercised, and the dashboard's table of operators."""

import shutil

import pytest
from playwright.sync_api import expect

from browser import chromium, visit, watched_page
from support import ROOT, Run, builds, cases, rankdiff

SAMPLES = ROOT / "reports/samples"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def test_a_run_counts_the_rules_that_it_exercised_and_shows_each_build(tmp_path, browser):
    acos = "operator/op=_foreach_acos/mesh=2/shape=4x6/a=S0"  # 2.12.1 has no rule for it
    run = Run(tmp_path, *builds("2.12.1", "2.14.1"), "--backend", "gloo", *cases(acos))
    assert run.code == 0, run.stdout
    assert all("aten._foreach_acos.default" in result["dispatched"] for result in run.results)
    assert "aten.topk.default" in run.report["cells"][0]["build"]["sharding_rules"]
    old, new = run.report["rule_coverage"]
    assert (old["exercised"], old["operators"], old["new_without_case"]) == (0, 506, [])
    assert "aten._foreach_acos" not in new["unexercised"]
    assert "aten._foreach_asin" in new["new_without_case"]
    line = "sharding rules: exercised 1 of 622 operators; new and without a case: aten."
    assert line in run.stdout
    assert line in (tmp_path / "summary.md").read_text()

    with watched_page(browser) as page:
        visit(page, tmp_path, "view=operators&state=differs")
        expect(page.locator(".operator .pill")).to_have_text(["○No rule", "✓Right"])
        expect(page.locator(".sheet")).to_contain_text("Exercised 1 of 622 operators")


def test_the_table_searches_filters_and_links(tmp_path, browser):
    stored = shutil.copytree(SAMPLES / "schema-1-operators", tmp_path / "stored")
    for file in stored.iterdir():
        file.write_text(file.read_text().replace("lcm", MARKUP))
    assert rankdiff("report", SAMPLES / "schema-1", stored, "--out", tmp_path / "site").returncode == 0

    with watched_page(browser, width=360) as page:
        names, tab = page.locator(".operator th"), page.get_by_role("link", name="Operators")
        visit(page, tmp_path / "site")
        tab.click()
        expect(names).to_have_text([MARKUP, "add", "addcdiv", "addmm", "allclose", "cdist"])
        states = ["Right", "Right", "Silently wrong", "Raises", "Refused", "No rule"]
        expect(page.locator(".operator .pill")).to_contain_text(states)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.get_by_label("Search", exact=True).fill("aten.add_.Tensor")
        expect(names).to_have_text(["add", "addcdiv", "addmm"])
        for state, found in {
            "pass": ["add"],
            "failing": ["addcdiv", "addmm"],
            "mismatch": ["addcdiv"],
        }.items():
            page.get_by_label("State").select_option(state)
            expect(names).to_have_text(found)
        expect(page.locator(".operator li")).to_have_text(["1 silently wrong", "1 right"])

        page.locator(".cause").click()
        expect(page.locator(".headline h1")).to_contain_text("addcdiv")
        page.go_back()
        page.get_by_role("link", name="1 silently wrong").click()
        expect(page.locator(".result")).to_contain_text("op=addcdiv/mesh=2/shape=4x6/a=Psum")

        visit(page, tmp_path / "site", "run=schema-1")
        expect(tab).to_have_count(0)
