"""The program on a real GPU. It uses only the standard library, since gpu-check's host has no pytest.

RANKDIFF names the program, and RANKDIFF_GPU_PYTHON an interpreter with torch for CUDA (default: python3).
Without a GPU it exits with 77, which ctest reports as skipped.
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PYTHON = os.environ.get("RANKDIFF_GPU_PYTHON", "python3")
ALL_REDUCE = "collective/world=1/op=all_reduce/shape=4"

# Each fault waits for its own number of elements. The late write is on a stream that nothing waits for.
FAULTS = """
import torch
import torch.distributed as dist

real = dist.all_reduce

def all_reduce(tensor, **options):
    real(tensor, **options)
    if tensor.numel() == 5:
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(10**9)
            tensor.add_(1)
    if tensor.numel() == 6:
        torch.cuda._sleep(10**12)
    if tensor.numel() == 7:
        tensor[torch.tensor([99], device=tensor.device)] = 0

dist.all_reduce = all_reduce
"""


class OnAGpu(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_cases(self, cases, *flags):
        """The cells, and the statuses in the order of the cases."""
        command = [os.environ["RANKDIFF"], "run", "--python", PYTHON, "--backend", "nccl", "--shrink", "0"]
        command += ["--out", "run", *flags, *(word for case in cases for word in ("--case", case))]
        subprocess.run(command, cwd=self.folder, check=False)
        lines = (self.folder / "run/results.jsonl").read_text().splitlines()
        results = list(map(json.loads, lines))
        self.assertEqual([r["case"] for r in results if r["status"] == "pass" and "flaky" in r], [])
        statuses = {result["case"]: result["status"] for result in results}
        cells = json.loads((self.folder / "run/report.json").read_text())["cells"]
        return cells, [statuses[case] for case in cases]

    def test_bare_nccl_moves_a_gibibyte_and_records_its_evidence(self):
        cases = [
            "nccl/world=1/op=all_reduce/count=268435456",
            "nccl/world=1/op=all_reduce/reduce=premul/offset=1",
        ]
        (cell,), statuses = self.run_cases(cases, "--driver", "nccl")
        self.assertEqual(statuses, ["pass", "pass"])
        self.assertEqual(cell["evidence"]["kind"], "gpus")
        self.assertLessEqual({"device", "driver", "nccl"}, set(cell["evidence"]))

    def test_a_late_write_a_hang_and_a_device_error_each_cost_one_case(self):
        (self.folder / "faults.py").write_text(FAULTS)
        cases = [f"collective/world=1/op=all_reduce/shape={count}/values=small" for count in (5, 6, 7)]
        _, statuses = self.run_cases([*cases, ALL_REDUCE], "--preload", "faults.py", "--timeout", "8")
        self.assertEqual(statuses[:2] + statuses[3:], ["mismatch", "timeout", "pass"])
        self.assertIn(statuses[2], ["error", "crash"])

    def test_an_fp8_gemm_is_answered_and_a_refusal_inside_a_group_spares_the_next_case(self):
        cases = [
            "scaled_mm/shape=16x64x32",
            "collective/world=1/op=all_to_all/dtype=i16/shape=4",
            "collective/world=1/op=all_to_all/shape=4",
        ]
        _, statuses = self.run_cases(cases)
        self.assertEqual(statuses, ["pass", "unsupported", "pass"])

    def test_two_ranks_reduce_on_one_gpu(self):
        case = "nccl/world=2/op=all_reduce"
        (cell,), statuses = self.run_cases([case], "--driver", "nccl", "--share-gpu", "hostid")
        self.assertEqual(statuses, ["pass"])
        self.assertIn(cell["evidence"]["kind"], ["shared_gpu", "gpus"])


if __name__ == "__main__":
    probe = [PYTHON, "-c", "import sys, torch; sys.exit(not torch.cuda.is_available())"]
    if subprocess.run(probe, check=False, capture_output=True).returncode != 0:
        print(f"skipped: {PYTHON} has no torch that finds a GPU")
        sys.exit(77)
    unittest.main()
