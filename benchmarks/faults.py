"""How soon each fault stops the robot, with the default time-outs, on real ROS processes.

scripts/sandbox python benchmarks/faults.py [BACK_END...] [--during drive|grasp] [--only FAULT...]

The back end `continuous` is a minimal robot file with a Twist action space. The others take steps.
On a busy machine, --timeout SECONDS lengthens their time-outs. It then checks all but how soon.
"""

import argparse
import tempfile
from pathlib import Path

from harness import own_master

from support import continuous_campaign as continuous
from support.campaign import AT_REST, BACK_ENDS, FINAL, Campaign, faults_of

WITHIN_A_SECOND = ("pad_silent", "terminal_hangs", "master_hangs")
"""Faults that only silence shows, over links on which a short one is normal."""


def allowed(fault):
    """Return the seconds within which a fault must stop the robot."""
    if fault == "second_launch":
        return float("inf")  # Nearly all of it is the time that its nodes take to start.
    at_once = fault.startswith("estop") or fault == "deadman_released"
    return 0.1 if at_once else 1.0 if fault in WITHIN_A_SECOND else 0.5


def run_continuous(only, folder):
    """Yield a trial for every fault of continuous driving."""
    faults = [fault for fault in continuous.FAULTS if not only or fault in only]
    for final in [fault for fault in continuous.FINAL if not only or fault in only] or [None]:
        with continuous.continuous_campaign(folder / f"continuous-{final}", safety={}) as campaign:
            for fault in filter(None, [*faults, final]):
                yield campaign.trial(fault)
            faults = []
            for reason in campaign.unprovoked:
                print(f"continuous unprovoked stop: {reason}")


def run(back_end, moments, only, folder, timeout):
    """Yield a trial for every fault, mid-drive and, with an arm, mid-grasp."""
    if back_end == "continuous":
        yield from run_continuous(only, folder)
        return
    caster = BACK_ENDS[back_end][0] == "stepfield"
    for during in [each for each in moments if each == "drive" or not caster]:
        faults = [fault for fault in faults_of(back_end) if not only or fault in only]
        for final in [fault for fault in FINAL if fault in (only or FINAL)] or [None]:
            with Campaign(back_end, folder / f"{back_end}-{during}-{final}", timeout) as campaign:
                if faults and during == "drive" and not only:
                    for fault in AT_REST[not caster :]:
                        reason = campaign.trial_at_rest(fault)
                        print(f"{back_end:11}{'rest':6}{fault:23}no motion  {reason}", flush=True)
                for fault in filter(None, [*faults, final]):
                    yield campaign.trial(fault, during)
                faults = []
                for reason in campaign.unprovoked:
                    print(f"{back_end:11}unprovoked stop: {reason}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("back_ends", nargs="*", default=[*BACK_ENDS, "continuous"])
    parser.add_argument("--during", nargs="+", default=["drive", "grasp"])
    parser.add_argument("--only", nargs="+", default=[])
    parser.add_argument("--timeout", type=float)
    arguments, late = parser.parse_args(), 0
    with own_master(), tempfile.TemporaryDirectory() as folder:
        for back_end in arguments.back_ends:
            trials = run(
                back_end, arguments.during, arguments.only, Path(folder), arguments.timeout
            )
            for trial in trials:
                over = not arguments.timeout and trial.seconds > allowed(trial.fault)
                late += over
                print(
                    f"{back_end:11}{trial.during:6}{trial.fault:23}{trial.seconds * 1e3:6.0f} ms  "
                    f"{'LATE ' * over}{trial.reason}",
                    flush=True,
                )
    raise SystemExit(f"{late} stops were late" if late else 0)


if __name__ == "__main__":
    main()
