"""Kill a recording process at random moments, and cut a bag at every byte; repair; count losses.

scripts/run python benchmarks/recorder_kills.py [--kills 100] [--every 1]
"""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support.cuts import Whole
from support.kills import kill_and_repair


def kills(count):
    totals, moments = Counter(), random.Random(0)
    for _ in range(count):
        with tempfile.TemporaryDirectory() as folder:
            totals.update(kill_and_repair(Path(folder), moments.uniform(0, 0.15)))
    return {"kills": count, **totals}


def cuts(every):
    """Raises at the first cut that loses a step or that stock rosbag cannot read once repaired."""
    with tempfile.TemporaryDirectory() as folder:
        whole = Whole(Path(folder))
    lengths = range(0, len(whole.data), every)
    for length in lengths:
        for zeros in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                whole.check_repair(Path(folder), length, zeros)
    return {"bag_bytes": len(whole.data), "cuts_repaired": 2 * len(lengths)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--every", type=int, default=1, help="bytes between cuts")
    options = parser.parse_args()
    result = {**kills(options.kills), **cuts(options.every)}
    print(json.dumps(result, indent=2))
    sys.exit(bool(result.get("lost_steps") or result.get("failed")))
