"""The report of a large data set: its CPU time, its peak memory, and the size of its page.

scripts/run python benchmarks/report.py DIR [--model MODEL] [--episodes 100 1000] [--out PAGE]

The episodes in DIR are copied under new names and seeds until there are enough.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import harness  # noqa: F401

from understudy.datasets.folder import find_episodes
from understudy.datasets.writer import EpisodeWriter


def copy(episode, number, folder):
    header = replace(episode.header, name=f"run-{number:05}", seed=number)
    writer = EpisodeWriter(folder, header, crash_safe=False)
    for step in episode.steps():
        writer.append(step)
    writer.finish(episode.result)
    return episode.length


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--model")
    parser.add_argument("--episodes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--out", type=Path, help="keep the last page here")
    options = parser.parse_args()
    sources, steps = itertools.cycle(find_episodes([options.source])), []
    model = ["--model", options.model] if options.model else []
    with tempfile.TemporaryDirectory() as folder:
        page = options.out or Path(folder, "report.html")
        for count in sorted(options.episodes):
            steps += [copy(next(sources), n, folder) for n in range(len(steps), count)]
            command = ["understudy", "report", folder, *model, "--out", page, "--overwrite"]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit("the report failed")
            print(
                f"{count:,} episodes, {sum(steps):,} steps: "
                f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {usage.ru_maxrss / 1e3:.0f} MB, "
                f"a page of {page.stat().st_size / 1e6:.1f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
