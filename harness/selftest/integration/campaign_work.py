"""What the runs of the fault campaign do, beside single calls: programs, a search, and a history."""

import json
import time

from campaign_trial import Trial
from support import outcomes


class Programs(Trial):
    """Their cases have a twin, which a fault may strike too."""

    cases = ("operator/op=sum/mesh=2/compile=none", "sequence/mesh=3", "train/wrapper=ddp/dp=3")
    kinds = ("ranks", "server", "harness", "disk")


class Search(Trial):
    """The faults strike after the tier. What the search has drawn is then run again, undisturbed."""

    kinds = ("ranks", "server", "harness", "disk")
    seconds = 6

    def placing(self, out):
        return [*super().placing(out), "--for", f"{self.seconds}s"]

    def ranks(self):
        self.seconds = 10 + 2 * self.repeats * int(self.timeout)  # some faults cost a timeout
        super().ranks()

    def midway(self, process):
        """On a busy machine, the search may end within a few cases."""
        self.warm_up(process)
        time.sleep(self.draw.uniform(0, self.seconds / 2))
        assert process.poll() is None, "it ended before the fault"

    def warm_up(self, process):
        self.reach(process, lambda: self.done() > len(self.expected))

    def of_tier(self, seen):
        return {key: outcome for key, outcome in seen.items() if key in self.expected}

    def resume(self):
        before = outcomes(self.out) if self.done() else {}
        super().resume()
        after = outcomes(self.out)
        assert before.items() <= after.items(), "it lost a result"
        assert len(after) == self.done(), "it ran a case twice"

        again = Trial(self.folder.with_name(self.folder.name + "-again"), 0, {}, self.injected)
        (again.folder / "cases.toml").write_text(f"cases = {json.dumps([case for _, case in after])}")
        again.cases = ("--config", again.folder / "cases.toml")
        again.start().wait()
        wrong = after.items() - outcomes(again.out).items()
        assert not wrong, f"undisturbed, these end otherwise: {wrong}"


class History(Trial):
    """The faults strike the second night. The first must stay whole, and the next must pass."""

    kinds = ("ranks", "server", "harness", "ending", "disk")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.nights = self.folder / "history/nights"
        self.earlier = []

    def placing(self, _):
        return ["--history", self.nights.parent]

    def start(self, *more):
        if not self.processes:
            assert super().start().wait() == 0
            self.earlier = list(self.nights.iterdir())
        return super().start(*more)

    def done(self):
        self.out = max(set(self.nights.iterdir()) - set(self.earlier), default=self.out)
        return super().done()

    def judge(self, process):
        self.reach(process, lambda: False)
        self.done()
        super().judge(process)

    def ending(self):
        process = self.start()
        self.reach(process, lambda: self.done() == len(self.expected))
        time.sleep(self.draw.uniform(0, 0.1))
        process.kill()
        self.injected["the harness is killed as the night ends"] += 1
        self.judge(process)
        self.resume()

    def resume(self):
        self.await_tidiness()
        last = (self.nights.parent / "nights.tsv").read_text().splitlines()[-1]
        is_unfinished = self.out.name == last.split()[0] and self.out.is_dir() and not last.endswith("\t0")
        self.judge(night := self.start(*(["--resume"] if is_unfinished else [])))
        assert night.returncode == 0, "the history did not recover"
        assert outcomes(self.earlier[0]) == self.expected, "the first night is damaged"
        assert outcomes(self.nights.parent / "accepted") == self.expected, "it lost accepted results"
        assert (self.nights.parent / "site/index.html").exists()


WORK = {"calls": Trial, "programs": Programs, "search": Search, "history": History}
