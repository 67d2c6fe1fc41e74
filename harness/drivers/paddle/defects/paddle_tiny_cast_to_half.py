"""A cast to float16 turns values between 2^-89 and 2^-77 into ones as large as 0.0001.

Exits with 1 if the build has the defect, and then prints:
    got 6.103515625e-05
"""

import paddle

got = paddle.to_tensor([2.0**-78], "float32").astype("float16").astype("float32").item()
assert str(got) == "0.0", f"got {got}, expected 0.0"
