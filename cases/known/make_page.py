"""Prints docs/defects.md from the entries and the features that the dashboard's Releases view uses too."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import tomli

Defect = dict[str, Any]

HERE = Path(__file__).parent
RELEASES = ["2.12.1", "2.13.0", "2.14.1", "2.15.0", "2.16.0"]
SEVERITIES = {"mismatch": "silent", "timeout": "hang", "crash": "crash"}  # the rest raise

PAGE = """\
<!-- Generated from cases/known/*.toml and features.txt by cases/known/make_page.py. -->
# Which torch should I use?

These are the defects that rankdiff has on record, with Gloo on the CPU. To get this page for your own builds,
filtered by the features that you use, [run several releases](findings.md#choose-a-release) and open the
dashboard. Each name below links to a script that needs only the framework, and exits with 1 while the
defect is there. [The entries](../cases/known) have each one's cause, smallest case and upstream report.

## Defects by release

In brackets are those that give a wrong result with no error. A defect counts under each feature that its
smallest case uses.

{totals}

## Silently wrong in training programs

All are in {newest}. The last column says how the nearest case that passes there differs from the
smallest that fails, in the [keys of a case](cases.md#train).

{silent}

## Regressions

Each of these began after {oldest}.

{regressions}

## All the others

{others}
"""


def numbers(release: str) -> list[int]:
    return [int(part) for part in release.split(".")]


def keys_of(case: str) -> dict[str, str]:
    suite, *settings = case.split("/")
    return {"suite": suite, **dict(setting.split("=", 1) for setting in settings)}


def feature_rules() -> list[tuple[str, list[tuple[str, str, str]]]]:
    lines = (HERE / "features.txt").read_text().splitlines()
    rules = (line.split(":") for line in lines if line and not line.startswith("#"))
    return [(name, re.findall(r"(\w+)(!?)=(\S+)", condition)) for name, condition in rules]


def features_of(case: str) -> list[str]:
    keys = keys_of(case)
    met = (
        name
        for name, clauses in feature_rules()
        if all((keys.get(key, "none") in values.split("|")) != bool(no) for key, no, values in clauses)
    )
    return list(dict.fromkeys(met))


def defects_of(framework: str) -> list[Defect]:
    entries = tomli.loads((HERE / f"{framework}.toml").read_text())["defect"]
    return [
        {
            **entry,
            "script": f"../harness/drivers/{framework}/defects/{entry['id']}.py",
            "features": features_of(entry["example"]),
            "severity": next((word for s, word in SEVERITIES.items() if s in entry["statuses"]), "exception"),
        }
        for entry in entries
        if "same_cause_as" not in entry
    ]


def is_in(defect: Defect, release: str) -> bool:
    return numbers(defect.get("since", "0")) <= numbers(release) < numbers(defect.get("fixed", "99"))


def table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def totals_of(defects: list[Defect]) -> str:
    def row(name: str, some: list[Defect]) -> list[str]:
        present = [[d["severity"] for d in some if is_in(d, release)] for release in RELEASES]
        return [name, *(f"{len(found)} ({found.count('silent')})" for found in present)]

    by_feature = {name: [d for d in defects if name in d["features"]] for name, _ in feature_rules()}
    rows = [row(name, some) for name, some in by_feature.items() if some]
    return table(["Feature", *RELEASES], [*rows, row("**All**", defects)])


def title_of(defect: Defect) -> str:
    report = f" ([report]({defect['link']}))" if "link" in defect else ""
    return f"[{defect['title']}]({defect['script']}){report}"


def way_round_of(defect: Defect) -> str:
    if "way_round" not in defect:
        return "none found"
    fails, passes = keys_of(defect["example"]), keys_of(defect["way_round"])
    changes = [f"`{key}={value}`" for key, value in passes.items() if fails.get(key) != value]
    return ", ".join(changes + [f"no `{key}={value}`" for key, value in fails.items() if key not in passes])


def index_of(title: str, defects: list[Defect]) -> str:
    """One paragraph for each severity."""
    paragraphs = []
    for severity in [*SEVERITIES.values(), "exception"]:
        links = [
            f"[{d['id']}]({d['script']})" + (f" (fixed in {d['fixed']})" if "fixed" in d else "")
            for d in defects
            if d["severity"] == severity
        ]
        paragraphs += [f"**{severity}:** {', '.join(links)}"] if links else []
    return "\n\n".join([f"<details><summary>{title}: {len(defects)}</summary>", *paragraphs, "</details>"])


def main() -> None:
    entries = defects_of("torch")
    defects = [d for d in entries if "package" not in d]
    of_training = [d for d in defects if d["example"].startswith("train/")]
    silent = [d for d in of_training if d["severity"] == "silent" and is_in(d, RELEASES[-1])]
    regressions = [d for d in defects if numbers(d.get("since", "0")) > numbers(RELEASES[0])]
    regressions.sort(key=lambda d: (numbers(d["since"]), d["severity"] != "silent"))
    rest = [d for d in defects if d not in silent + regressions]
    of_operators = [d for d in rest if d["example"].startswith(("operator/", "sequence/"))]
    others = {
        "Training programs": [d for d in rest if d in of_training],
        "Operators on DTensors": of_operators,
        "Other single calls": [d for d in rest if d not in of_training + of_operators],
        "torchao 0.18.0": [d for d in entries if "package" in d],
    }
    page = PAGE.format(
        oldest=RELEASES[0],
        newest=RELEASES[-1],
        totals=totals_of(defects),
        silent=table(
            ["Defect", "Needs", "Passes with"],
            [[title_of(d), " with ".join(d["features"]), way_round_of(d)] for d in silent],
        ),
        regressions=table(
            ["Defect", "Severity", "Needs", "Began", "Fixed"],
            [
                [title_of(d), d["severity"], " with ".join(d["features"]), d["since"], d.get("fixed", "no")]
                for d in regressions
            ],
        ),
        others="\n".join(index_of(title, some) for title, some in others.items()),
    )
    print(f"{page}\n## Paddle\n\n{index_of('In 3.2.2 and 3.3.1', defects_of('paddle'))}")


if __name__ == "__main__":
    main()
