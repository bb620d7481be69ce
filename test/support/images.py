"""Images in the codings that OpenCV cannot write."""

import struct
from itertools import groupby

import numpy as np

from understudy.messages import CompressedImage, header


def rvl(samples):
    """Code depth samples one by one, as the format's description has it."""
    numbers, last = [], 0
    runs = [(seen, list(run)) for seen, run in groupby(samples.ravel().tolist(), bool)]
    runs = [(False, [])] * runs[0][0] + runs + [(True, [])] * (not runs[-1][0])
    for seen, run in runs:
        numbers.append(len(run))
        for sample in run if seen else ():
            change, last = sample - last, sample
            numbers.append(2 * change if change >= 0 else -2 * change - 1)
    digits = ""
    for number in numbers:
        *lower, top = reversed(f"{number:o}")
        digits += "".join(f"{int(digit) + 8:x}" for digit in lower) + top
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4").astype("<u4")
    data = bytes(12) + struct.pack("<II", *samples.shape[::-1]) + words.tobytes()
    return CompressedImage(header(1, ""), "16UC1; compressedDepth rvl", np.frombuffer(data, "u1"))
