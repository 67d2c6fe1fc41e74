"""Injects faults into real runs, and holds each against an undisturbed one. See docs/performance.md."""

import argparse
import collections
import contextlib
import os
import sys
import tempfile
from pathlib import Path

import local_index
from campaign_trial import Trial, set_link
from campaign_work import WORK
from support import outcomes, python_of


def run_campaign(root, work, kinds, rounds, seed):
    injected, failures, longest = collections.Counter(), 0, 0
    calm = work.undisturbed(root / "calm", seed, {}, injected)
    assert calm.start().wait() == 0, calm.log.read_text()
    expected = outcomes(calm.out)
    print("undisturbed:", dict(collections.Counter(status for status, _, _ in expected.values())), flush=True)
    for name in [f"{kind}-{number}" for number in range(rounds) for kind in kinds or work.kinds]:
        trial = work(root / name, f"{seed} {name}", expected, injected)
        try:
            getattr(trial, name.split("-")[0])()
        except AssertionError as failure:
            failures += 1
            print(f"FAILED {name}: {failure}\n{trial.log.read_text()[-1500:]}", flush=True)
        finally:
            for process in trial.processes:
                process.kill()
                process.wait()
        longest = max(longest, trial.longest)
    for fault, count in sorted(injected.items()):
        print(f"{count:4}  {fault}")
    print(f"{injected.total()} faults, {failures} trials failed; the longest run took {longest:.0f} s")
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=" ".join(Trial.kinds))
    parser.add_argument("--work", choices=WORK, default="calls", help="what the runs do")
    parser.add_argument("--timeout", default=Trial.timeout, help="of a case, in seconds")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=Trial.repeats, help="of each rank fault in a round")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--outer-network", help=argparse.SUPPRESS)
    options = parser.parse_args()
    Trial.repeats, Trial.timeout = options.repeats, options.timeout
    python_of(local_index.BORROWED)
    network = str(Path("/proc/self/ns/net").stat().st_ino)
    # It mounts, and takes a link down, only in namespaces of its own.
    if options.outer_network in (None, network):
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        again = [sys.executable, "-B", *sys.argv, "--outer-network", network]
        os.execvp("unshare", ["unshare", "--mount", "--net", *as_root, *again])
    set_link("up")
    with contextlib.suppress(PermissionError):  # so that no run gets ahead of its faults on a busy machine
        os.sched_setscheduler(0, os.SCHED_OTHER | os.SCHED_RESET_ON_FORK, os.sched_param(0))
        os.nice(-10)
    with tempfile.TemporaryDirectory() as root:
        return run_campaign(Path(root), WORK[options.work], options.kinds, options.rounds, options.seed) > 0


if __name__ == "__main__":
    sys.exit(main())
