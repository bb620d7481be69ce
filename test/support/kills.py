"""Killing a process while it records. Run as a module, this is that process."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

from support.episodes import bits, make_header, make_snapshot, make_step, stock_messages
from understudy.datasets.folder import find_episodes
from understudy.datasets.repair import files_to_check, repair_file
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import EpisodeResult

STEPS_PER_EPISODE = 8
"""Short, so that kills also land in an episode's opening, index and renaming."""


def expected_step(episode, number):
    return make_step(make_snapshot(episode, number, size=(240, 320)))


def record_forever(folder):
    """Print a line for each step that the writer has declared finished."""
    for name in map("run{}".format, itertools.count()):
        steps = [expected_step(name, number) for number in range(STEPS_PER_EPISODE)]
        writer = EpisodeWriter(folder, make_header(name))
        for step in steps:
            writer.append(step)
            print(name, step.snapshot.id.step, flush=True)
        writer.finish(EpisodeResult("success", STEPS_PER_EPISODE, 0))


def kill_and_repair(folder, delay):
    """SIGKILL a recorder `delay` seconds after its first step, repair, and count what is left."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", "support.kills", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        first = process.stdout.readline()
        time.sleep(delay)
        process.kill()
        lines = [line.split() for line in [first, *process.stdout] if line.endswith("\n")]
    statuses = [repair_file(path).status for path in files_to_check(folder)]
    recovered = set()
    for episode in find_episodes([folder]):
        topics = [message.topic for message in stock_messages(episode.path)]
        assert topics.count("/episode/step") == topics.count("/episode/colour") == episode.length
        for number, step in enumerate(episode.steps()):
            assert bits(step) == bits(expected_step(episode.header.name, number))
            recovered.add((episode.header.name, number))
    finished = {(name, int(number)) for name, number in lines}
    return {
        "finished_steps": len(finished),
        "lost_steps": len(finished - recovered),
        **{status: statuses.count(status) for status in ("repaired", "no_steps", "failed")},
    }


if __name__ == "__main__":
    record_forever(Path(sys.argv[1]))
