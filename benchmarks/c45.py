"""Time C45Classifier against Weka's J48 on one table, and check that the trees are the same.

    scripts/run python benchmarks/c45.py [--rows N]

Both times are of the fit alone, on the wall clock, so run it on an idle machine.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from understudy.training.c45 import C45Classifier

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))
from support.weka import differences, run_j48

FEATURES, CLASSES, NOISE = 34, 8, 0.1


def table(rows):
    """Return data shaped like the terrain features: 16 continuous columns and 18 of 0–9."""
    random = np.random.default_rng(0)
    values = np.hstack([random.normal(size=(rows, 16)), random.integers(0, 10, (rows, 18))])
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    weights = random.normal(size=(FEATURES, CLASSES)) * random.random((FEATURES, 1)) ** 3
    labels = (standard @ weights).argmax(axis=1)
    return values, np.where(random.random(rows) < NOISE, random.integers(0, CLASSES, rows), labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    values, labels = table(rows)
    began = time.perf_counter()
    classifier = C45Classifier().fit(values, labels)
    seconds = time.perf_counter() - began
    with tempfile.TemporaryDirectory() as folder:
        j48 = run_j48(Path(folder), values, labels, CLASSES)
    different = differences(classifier, j48)
    print(f"{rows:,} × {FEATURES}, {classifier.node_count_:,} nodes")
    print(f"C45Classifier {seconds:.1f} s, J48 {j48.seconds:.1f} s: {j48.seconds / seconds:.1f}×")
    print(f"The trees differ, first at {different[0]}" if different else "The trees are the same")
    return bool(different)


if __name__ == "__main__":
    sys.exit(main())
