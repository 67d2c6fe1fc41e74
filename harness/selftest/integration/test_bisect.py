"""bisect, over each kind of source. The wheels and the commits all lead to real builds."""

import subprocess

import pytest

from local_index import isolate, publish
from support import RELEASES, builds, python_of, rankdiff

BREAK = "collective/op=all_gather_into_tensor/group=raw"


def test_it_names_the_release_that_broke_raw_groups():
    done = rankdiff("bisect", BREAK, *builds("2.12.1"), "--python", "/no/such/python", *builds(*RELEASES[1:]))
    assert done.returncode == 1
    assert "FIRST BAD   one of build 2 to 2.13.0\n  last good   2.12.1\n" in done.stdout
    assert "fixed in    2.14.1\n" in done.stdout
    assert "pin         torch!=2.13.0\n" in done.stdout


def test_a_search_whose_newest_build_cannot_start_is_incomplete():
    done = rankdiff("bisect", BREAK, *builds("2.12.1"), "--python", "/no/such/python")
    assert (done.returncode, "INCOMPLETE  no build up to 2.12.1 fails" in done.stdout) == (3, True)


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """Nightlies that borrow 2.13.0's packages. The second does not install; the fourth brings a fault."""
    for day in range(1, 6):
        publish(tmp_path / "index", f"2.13.0.dev2026060{day}", day >= 4, "absent" if day == 2 else "")
    isolate(tmp_path, monkeypatch)
    return tmp_path / "index/torch"


@pytest.mark.parametrize("source", [pytest.param("--wheels", marks=pytest.mark.slow), "--releases"])
def test_it_searches_nightlies_and_removes_them(tmp_path, wheels, source):
    where = wheels if source == "--wheels" else f"torch --pre --index-url {wheels.parent.as_uri()}"
    done = rankdiff(
        "bisect", "collective", source, where, "--good", "2.13.0.dev20260602", "--preload", "nightly_patch"
    )
    assert "skipped 2.13.0.dev20260602" in done.stdout, done.stderr
    assert "FIRST BAD   2.13.0.dev20260604\n  last good   2.13.0.dev20260603\n" in done.stdout
    assert "pin         torch<2.13.0.dev20260604\n" in done.stdout
    assert not list((tmp_path / "cache/builds").iterdir())


@pytest.mark.slow
def test_it_builds_commits_and_returns_the_checkout(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", "-C", tmp_path, *identity, *arguments], text=True).strip()

    git("init", "--quiet", "--initial-branch", "work")
    for subject, release in [
        ("Start", "2.12.1"),
        ("Fail to build", ""),
        ("Rename", "2.13.0"),
        ("Tidy", "2.13.0"),
    ]:
        script = (
            f"printf '#!/bin/sh\\nexec {python_of(release)} \"$@\"' > python; chmod +x python"
            if release
            else "exit 1"
        )
        (tmp_path / "build.sh").write_text(f"{script}\n# {subject}\n")
        git("add", "build.sh")
        git("commit", "--quiet", "--message", subject)
    arguments = [
        "bisect",
        BREAK,
        "--checkout",
        tmp_path,
        "--good",
        "work~3",
        "--build-command",
        "sh build.sh",
        "--python",
        tmp_path / "python",
    ]
    done = rankdiff(*arguments)
    assert f"Fail to build to {git('log', '-1', '--format=%h', 'work~1')} Rename\n" in done.stdout, (
        done.stderr
    )
    assert "Fail to build, which could not be tested" in done.stdout
    assert git("branch", "--show-current") == "work"

    messy = [str(word).replace("sh build.sh", "echo >> build.sh; false") for word in arguments]
    assert rankdiff(*messy).returncode == 3
    assert (git("branch", "--show-current"), git("status", "--porcelain", "--untracked-files=no")) == (
        "work",
        "",
    )

    git("rm", "--quiet", "--cached", "build.sh")  # older commits track what is now ignored
    git("commit", "--quiet", "--message", "Untrack")
    (tmp_path / ".git/info/exclude").write_text("build.sh")
    (tmp_path / "build.sh").write_text("false # mine")
    rankdiff(*arguments)
    assert (tmp_path / "build.sh").read_text() == "false # mine"
    git("add", "--force", "build.sh")
    git("commit", "--quiet", "--message", "Track")

    (tmp_path / "build.sh").write_text("edited")
    assert "uncommitted changes" in rankdiff(*arguments).stderr
    assert (tmp_path / "build.sh").read_text() == "edited"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--wheels", "nowhere"], "there is no folder 'nowhere'"),
        (["--releases", "torch==2.13.0"], "must begin with a bare package name"),
        (["--releases", "torch", "--wheels", "."], "name the builds in one way"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    done = rankdiff("bisect", BREAK, *arguments)
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.slow
def test_a_flaky_build_is_bad_and_equal_versions_get_no_pin(tmp_path):
    (tmp_path / "patch.py").write_text(
        "import os, torch.distributed as dist\n"
        "stock = dist.all_reduce\n"
        "def all_reduce(tensor, **options):\n"
        "    stock(tensor, **options)\n"
        "    if dist.get_rank() == 0:\n"
        f"        with open('{tmp_path}/calls', 'a') as calls:\n"
        "            count = calls.tell() + calls.write('x')\n"
        "        if count == 2: os.abort()\n"  # a wrong value would be the result, even if it came only once
        "dist.all_reduce = all_reduce\n"
    )
    done = rankdiff("bisect", "collective", *builds("2.14.1", "2.14.1"), "--preload", tmp_path / "patch.py")
    assert "bad     2.14.1   not repeatable" in done.stdout
    assert "pin" not in done.stdout
