"""Every planted fault. `rankdiff run --preload harness/selftest/detection/faults.py:NAME` plants one."""

import blind_faults
import blind_operator_faults
import collective_faults
import dtensor_faults
import float8_faults
import fresh_faults
import fresh_operator_faults
import fsdp_faults
import third_operator_faults
import train_faults

FAULTS = [
    *collective_faults.FAULTS,
    *dtensor_faults.FAULTS,
    *float8_faults.FAULTS,
    *fsdp_faults.FAULTS,
    *train_faults.FAULTS,
    *blind_faults.FAULTS,
    *fresh_faults.FAULTS,
    *blind_operator_faults.FAULTS,
    *fresh_operator_faults.FAULTS,
    *third_operator_faults.FAULTS,
]

globals().update({fault.name: fault.plant for fault in FAULTS})
