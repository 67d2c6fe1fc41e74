"""Prints docs/defects.md from torch.toml and paddle.toml."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import tomli

Defect = dict[str, Any]

HEAD = """\
<!-- Generated from cases/known/*.toml by cases/known/make_page.py. -->
# What rankdiff finds

These defects explain all failures but one in [the runs on record](drivers.md#versions), with Gloo on
the CPU. Each title links to a script that needs only the framework, starts its own ranks, and exits with 1
while the defect is there. Under it stands the smallest case, for `rankdiff explain`, `repro` or `bisect`.

"No report found" gives the day on which GitHub's issues and pull requests were last searched for
one. A linked report may cover only a part of the defect. "All" means torch 2.12.1 to 2.16.0.
[Known defects](known.md) says how a failure is matched to an entry.
"""


PADDLE = """\
## Paddle

With the [conventions](specification.md#paddle), these explain every failure of the `nightly` tier at 2 and 4
ranks on Paddle 3.2.2 and 3.3.1. "All" means these two.
"""


def report_of(defect: Defect) -> str:
    if "link" not in defect:
        return f"no report found ({defect['searched']})"
    project, number = re.findall(r"/([^/]+)/(?:issues|pull)/(\d+)$", defect["link"])[0]
    return f"[{project} {number}]({defect['link']})"


def releases_of(defect: Defect) -> str:
    bounds = [
        f"{word} {defect[key]}" for key, word in (("since", "from"), ("fixed", "before")) if key in defect
    ]
    return ", ".join(bounds) or ("torchao 0.18.0" if "package" in defect else "all")


def title_of(defect: Defect) -> str:
    return f"[{defect['title']}](../harness/drivers/{defect['framework']}/defects/{defect['id']}.py)"


def row_of(defect: Defect) -> str:
    others = "".join(f"<br>Also: {title_of(other)}" for other in defect["others"])
    first = f"{title_of(defect)}<br>`{defect['example']}`{others}"
    cells = [first, defect["reason"], releases_of(defect), report_of(defect)]
    return f"| {' | '.join(cells)} |"


def table_of(defects: list[Defect]) -> str:
    return "\n".join(["| Defect | Cause | Releases | Report |", "|---|---|---|---|", *map(row_of, defects)])


def defects_of(framework: str) -> list[Defect]:
    entries = tomli.loads((Path(__file__).parent / f"{framework}.toml").read_text())["defect"]
    defects = [{**entry, "framework": framework} for entry in entries]
    return [
        {**cause, "others": [other for other in defects if other.get("same_cause_as") == cause["id"]]}
        for cause in defects
        if "same_cause_as" not in cause
    ]


def main() -> None:
    defects = defects_of("torch")
    print(HEAD)
    present = sorted((d for d in defects if "fixed" not in d), key=lambda d: d["statuses"] != ["mismatch"])
    in_training = [d for d in present if d["suites"] == ["train"]]
    of_operators = [d for d in present if "operator" in d["suites"]]
    print("## torch, not fixed\n\nThose that give a wrong result without an error come first.\n")
    print(f"### Training programs\n\n{table_of(in_training)}\n")
    print(f"### Operators\n\n{table_of(of_operators)}\n")
    print(
        f"### Other single calls\n\n{table_of([d for d in present if d not in in_training + of_operators])}\n"
    )
    print(f"## torch, fixed\n\n{table_of([d for d in defects if 'fixed' in d])}\n")
    print(f"{PADDLE}\n{table_of(defects_of('paddle'))}")


if __name__ == "__main__":
    main()
