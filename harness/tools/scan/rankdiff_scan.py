"""Scans source for what it takes from torch: `rankdiff_scan.py REQUEST.json ANSWER.json`.

The request has "paths" and "builds", oldest first. The answer is what `scan` returns below.
"""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent))  # PYTHONSAFEPATH would leave it out

from rankdiff_builds import Build, locate, python_version
from rankdiff_findings import Surveys, findings_of
from rankdiff_names import names_of
from rankdiff_sources import Skipped, list_files, read_project
from rankdiff_terms import Project
from rankdiff_unresolved import blind_reads, open_calls
from rankdiff_uses import Survey

CHOSEN = "--with-this-python"
# Generated code nests deeply, and older parsers recurse on the C stack without a check.
RECURSION_LIMIT, STACK_BYTES = 6000, 256 << 20


def surveys_of(project: Project, builds: list[Build]) -> Surveys:
    surveys = [Survey(project, build) for build in builds]

    def start(survey: Survey) -> bool:
        survey.build.await_greeting()
        if not survey.build.about["problem"]:
            survey.load_imports()
        return not survey.build.about["problem"]

    with ThreadPoolExecutor(len(builds)) as pool:  # they only wait for the resolvers
        usable = {index: surveys[index] for index, fit in enumerate(pool.map(start, surveys)) if fit}
    in_order = list(usable.values())
    for survey in reversed(in_order):
        survey.build.peers = [each.build for each in in_order]
        sites = project.sites
        if survey is in_order[0] and len(in_order) > 1:
            # A finding needs a use on two builds, so this last survey skips what no other found.
            used = {site for each in in_order[1:] for site in each.uses}
            sites = [site for site in sites if site.kind not in ("read", "call") or site in used]
        survey.run(sites)
    return usable


def scan(paths: list[str], pythons: list[str], variables: list[dict[str, str]]) -> dict[str, Any]:
    roots: list[str] = []
    files: list[str] = []
    skipped: Skipped = []
    empty: list[str] = []
    for path in paths:
        places = [path] if os.path.exists(path) else []  # noqa: PTH110 (Path.exists raises on some errors)
        if not places and all(map(str.isidentifier, path.split("."))):
            places = locate(path, pythons)
        if not places:
            return {"problem": f"{path} is not a file, a folder or a package that one of the builds has"}
        found = [file for place in places for file in list_files(place, skipped)]
        if not found:
            empty.append(path)
        roots += places
        files += found
    if empty and files:
        return {"problem": f"{empty[0]} holds no Python files"}
    skipped += [{"file": path, "reason": "it holds no Python files"} for path in empty]

    builds = [Build(python, roots, own) for python, own in zip(pythons, variables)]
    try:
        project, count = read_project(files, skipped)
        surveys = surveys_of(project, builds)
        findings, unjudged = findings_of(surveys, project.sites) if surveys else ([], set())
        names, unknown = names_of(surveys, len(builds))
        in_order = list(surveys.values())
        unknown |= open_calls(in_order) | blind_reads(in_order)
    finally:
        for build in builds:
            build.close()
    return {
        "builds": [build.about for build in builds],
        "files": count,
        "skipped": sorted(skipped, key=lambda each: each["file"]),
        "unresolved": len(unknown.union(unjudged, *(each.unfollowed for each in surveys.values()))),
        "names": names,
        "calls": sorted({name for each in surveys.values() for name in each.calls}),
        "findings": findings,
    }


def main(request_file: str, answer_file: str, *flags: str) -> None:
    request = json.loads(Path(request_file).read_bytes().decode(errors="surrogateescape"))
    pythons = [build["python"] for build in request["builds"]]
    if CHOSEN not in flags:  # the newest Python reads the most syntax
        version, newest = max((python_version(python), python) for python in dict.fromkeys(pythons))
        if version >> 16 > sys.hexversion >> 16:
            os.execvp(newest, [newest, "-I", "-B", __file__, request_file, answer_file, CHOSEN])

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or the exit would wait for the thread below
    gc.disable()  # syntax trees have no cycles, and walking them again and again would double the time
    warnings.simplefilter("ignore")  # the parser warns of the scanned code's escapes
    sys.setrecursionlimit(RECURSION_LIMIT)
    threading.stack_size(STACK_BYTES)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(
            scan, request["paths"], pythons, [build.get("env", {}) for build in request["builds"]]
        ).result()
    # A file name need not be UTF-8, but the answer must be.
    Path(answer_file).write_bytes(json.dumps(answer, ensure_ascii=False).encode(errors="replace"))
    os._exit(0)  # freeing every term takes longer than it is worth


if __name__ == "__main__":
    main(*sys.argv[1:])
