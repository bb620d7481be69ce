"""Time `collect` and `evaluate` on two workers against two independent processes.

    scripts/run python benchmarks/workers.py [EPISODES]

Each independent process takes half of the seeds, on a core of its own. Both times are of whole
commands on the wall clock, start-up included, so run it on an idle machine with two cores or more.
`dagger` drives its rounds through `collect`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import interleaved

from understudy.datasets.folder import find_episodes

COMMAND = Path(sys.executable).with_name("understudy")
CORES = sorted(os.sched_getaffinity(0))[:2]


def run(arguments, parts):
    """Run one command for each part of (cores, first seed, episodes), and return its outcomes."""
    with tempfile.TemporaryDirectory() as folder:
        processes = []
        for cores, seed, episodes in parts:
            out = folder if arguments[0] == "collect" else f"{folder}/{seed}.json"
            options = "--seed", seed, "--episodes", episodes, "--jobs", len(cores), "--out", out
            line = "taskset", "-c", ",".join(map(str, cores)), COMMAND, *arguments, *options
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            processes.append(subprocess.Popen(list(map(str, line)), **quiet))
        assert [process.wait() for process in processes] == [0] * len(processes)
        if arguments[0] == "collect":
            return {each.header.seed: each.result for each in find_episodes([folder])}
        results = (json.loads(Path(folder, f"{seed}.json").read_text()) for _, seed, _ in parts)
        return [each for (result,) in results for each in result["runs"]]


def compare(arguments, half):
    outcomes = []
    alone = [([core], index * half, half) for index, core in enumerate(CORES)]
    seconds = interleaved(
        {
            "workers": lambda: outcomes.append(run(arguments, [(CORES, 0, 2 * half)])),
            "alone": lambda: outcomes.append(run(arguments, alone)),
        },
        rounds=1,
    )
    assert outcomes[0] == outcomes[1], "the results depend on the workers"
    print(
        f"{' '.join(arguments)}, {2 * half} episodes: two workers {seconds['workers']:.1f} s, "
        f"two processes {seconds['alone']:.1f} s: "
        f"{seconds['alone'] / seconds['workers']:.0%} of their throughput"
    )


def main(episodes=60):
    if len(CORES) < 2:
        raise SystemExit("this needs two cores")
    compare(["collect", "--task", "pick"], episodes // 2)
    compare(["evaluate", "forward"], episodes // 2)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
