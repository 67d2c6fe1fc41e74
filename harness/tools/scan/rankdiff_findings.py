"""Compares the builds site by site, and gathers the sites of one cause into a finding."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from rankdiff_builds import Fact
from rankdiff_changes import Change, Seen, added, broken, drifted, errors_of, fault, is_certain, missing
from rankdiff_terms import Site
from rankdiff_uses import Survey
from rankdiff_values import Torch
from rankdiff_version_text import wrong_answers

Surveys = dict[int, Survey]  # of the usable builds, by their index


class Report(NamedTuple):
    change: Change
    site: Site
    build: int
    baseline: int | None
    persists: bool


def is_exposed(seen: Seen) -> bool:
    site, use, survey = seen
    # A name that the project patches is reported as such, with its reads.
    is_patched = use.thing.name() in survey.written and Torch.CTX not in use.thing.steps
    if site.kind == "read" and survey.may_supply(site, use) and not is_patched:
        return False
    return survey.guards.exposed(site.guard, errors_of(seen))


def are_comparable(faulty: Seen, sound: Seen) -> bool:
    """A name that depends on the hardware is lost only if a build for the same hardware has it."""
    alike = faulty.survey.build.hardware == sound.survey.build.hardware
    return alike or faulty.use.fact.get("sure") != "alike"


def reports_of(site: Site, surveys: Surveys) -> Iterator[Report]:
    row = {index: Seen(site, each.uses[site], each) for index, each in surveys.items() if site in each.uses}
    row = {index: seen for index, seen in row.items() if seen.use.fact["state"] != "unknown"}
    faulty = {index for index, seen in row.items() if fault(seen)}
    failing = {index for index in faulty if is_exposed(row[index])}
    order, last = list(row), max(surveys)
    for position, index in enumerate(order):
        seen, baseline = row[index], order[position - 1] if position else None
        before = None if baseline is None else row[baseline]
        if index not in faulty and before and baseline not in faulty:
            for change in drifted(before, seen):
                if all(each.survey.guards.exposed(site.guard) for each in (before, seen)):
                    yield Report(change, site, index, baseline, still_drifts(before, row.get(last), change))
        if index not in failing or baseline in failing:
            continue
        persists = last in failing and failing.issuperset(order[position:])
        later = next((row[each] for each in order[position:] if each not in faulty), None)
        found: Change | None = None
        if before and baseline not in faulty:
            found = broken(before, seen) if are_comparable(seen, before) else None
        elif later:
            found, baseline = added(seen, later) if are_comparable(seen, later) else None, None
        elif is_certain(seen) and (len(surveys) == 1 or len(failing) < len(row)):
            found = missing(seen)  # with several builds, a guard lets only some of them come here
        if found:
            yield Report(found, site, index, baseline, persists)


def still_drifts(before: Seen, last: Seen | None, change: Change) -> bool:
    return last is not None and any(each.title == change.title for each in drifted(before, last))


def version_reports(site: Site, surveys: Surveys) -> Iterator[Report]:
    answers = {index: wrong_answers(site, survey) for index, survey in surveys.items()}
    wrong = {index: lines for index, lines in answers.items() if lines}
    name, title, last = "torch.__version__", "a version is compared as text", max(surveys)
    if wrong:
        first = min(wrong)
        baseline = max((index for index in surveys if index < first), default=None)
        change = Change("version_text", name, f"{title}, and the answer is wrong", "\n".join(wrong[first]))
        yield Report(change, site, first, baseline, last in wrong)
    elif [] in answers.values():
        detail = "as text, '2.10' is less than '2.9'; no wrong answer was seen on these builds"
        yield Report(Change("version_text", name, title, detail, False), site, last, None, True)


def can_refuse(fact: Fact) -> bool:
    return bool(fact.get("overloads") or fact.get("tombstone") or fact.get("abstract"))


def findings_of(surveys: Surveys, sites: list[Site]) -> tuple[list[dict[str, Any]], set[Site]]:
    """Also returns the sites that were too deeply nested to judge."""
    reports: list[Report] = []
    unjudged = set()
    suspects = {
        site
        for survey in surveys.values()
        for site, use in survey.uses.items()
        if use.fact["state"] == "absent" or (site.kind not in ("read", "import") and can_refuse(use.fact))
    }
    for site in sites:
        try:
            if site.kind == "compare":
                reports += version_reports(site, surveys)
            elif site in suspects:
                reports += reports_of(site, surveys)
        except RecursionError:
            unjudged.add(site)
    groups: dict[object, list[Report]] = {}
    for each in sorted(reports, key=lambda r: (r.site.module.file, r.site.line, r.site.offset)):
        change = each.change
        groups.setdefault((change.change, change.cause or change.title, each.build), []).append(each)
    findings = []
    for group in groups.values():
        first = min(group, key=lambda each: (len(each.change.name), each.change.name))
        lines = dict.fromkeys(
            line
            for each in group
            for line in each.change.detail.splitlines()
            if each.change.name == first.change.name
        )
        places = {(each.site.module.file, each.site.line, each.site.offset): each.site for each in group}
        findings.append(
            {
                "change": first.change.change,
                "name": first.change.name,
                "build": first.build,
                "baseline": first.baseline,
                "breaks": any(each.change.breaks for each in group),
                "persists": any(each.persists for each in group),
                "title": first.change.title,
                "detail": "\n".join(lines),
                "locations": [site.location() for site in places.values()],
            }
        )
    findings.sort(key=lambda each: (not each["breaks"], each["build"], each["name"], each["title"]))
    return findings, unjudged
