"""How soon the faults of a user's own base and sensors stop it, with the default time-outs.

scripts/sandbox python benchmarks/base_faults.py [steps|continuous...] [--only FAULT...]

The time runs until the executor reports the stop, which it does in the tick in which it halts.
With named steps the camera runs at 5 Hz.
"""

import argparse
import tempfile
import time
from pathlib import Path

from harness import own_master

from support.base_faults import CONTROLS, faults_of, running

LIMITS = {"low_battery": 1.5}
"""Seconds, where it is not 0.5: a good battery may sag for one."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("controls", nargs="*", default=list(CONTROLS))
    parser.add_argument("--only", nargs="+", default=[])
    arguments, late = parser.parse_args(), 0
    with own_master(), tempfile.TemporaryDirectory() as folder:
        for control in arguments.controls:
            period = 0.2 if control == "steps" else 0.1
            with running(Path(folder), control, frame_period=period) as run:
                for fault in faults_of(control):
                    if arguments.only and fault not in arguments.only:
                        continue
                    seconds = run.strike(fault)
                    over = seconds > LIMITS.get(fault, 0.5)
                    late += over
                    print(f"{control:12}{fault:14}{seconds * 1e3:6.0f} ms  {'LATE' * over}")
                    run.robot.faults.clear()
                    time.sleep(1)
    raise SystemExit(f"{late} stops were late" if late else 0)


if __name__ == "__main__":
    main()
