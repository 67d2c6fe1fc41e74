"""Every planted fault. `rankdiff run --preload harness/selftest/detection/faults.py:NAME` plants one."""

from dataclasses import replace
from pathlib import Path

import blind_faults
import blind_operator_faults
import collective_faults
import dtensor_faults
import eighth_operator_faults
import fifth_operator_faults
import float8_faults
import fourth_operator_faults
import fresh_faults
import fresh_operator_faults
import fsdp_faults
import seventh_operator_faults
import sixth_operator_faults
import third_operator_faults
import train_faults

# These were written without sight of the cases, so a file of its own says which case shows each.
OF_OPERATORS = [
    *blind_operator_faults.FAULTS,
    *fresh_operator_faults.FAULTS,
    *third_operator_faults.FAULTS,
    *fourth_operator_faults.FAULTS,
    *fifth_operator_faults.FAULTS,
    *sixth_operator_faults.FAULTS,
    *seventh_operator_faults.FAULTS,
    *eighth_operator_faults.FAULTS,
]
LINES = (Path(__file__).parent / "operator_witnesses.txt").read_text().splitlines()
WITNESSES = dict(line.split(maxsplit=1) for line in LINES)

FAULTS = [
    *collective_faults.FAULTS,
    *dtensor_faults.FAULTS,
    *float8_faults.FAULTS,
    *fsdp_faults.FAULTS,
    *train_faults.FAULTS,
    *blind_faults.FAULTS,
    *fresh_faults.FAULTS,
    *(replace(fault, where=WITNESSES[fault.name]) for fault in OF_OPERATORS),
]

globals().update({fault.name: fault.plant for fault in FAULTS})
