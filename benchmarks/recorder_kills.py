"""Kill the recorder node at random moments, and cut a bag at every byte; repair; count losses.

scripts/sandbox python benchmarks/recorder_kills.py [--kills 100] [--every 1]
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import rosbag
from harness import own_master

from support.cuts import Whole
from support.data_commands import understudy
from support.graph import until
from support.scenes import terrain_snapshot
from support.shared import ROOT
from understudy import wire
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes
from understudy.messages import Answer, EpisodeStart, RecorderRequest, StepId, StepRecord
from understudy.ros.launch import Launch, announce
from understudy.ros.topics import Publisher, Subscriber

SETTINGS = load_settings("stepfield")


class Manager:
    """Commits steps as fast as the recorder takes them, so that most kills land in a write."""

    def __init__(self):
        announce(Launch(settings=SETTINGS, simulated=True))
        self._requests = Publisher("request/recorder", RecorderRequest)
        self._answers, self._turns = Subscriber("answer/recorder", Answer), itertools.count(1)
        self.scene = terrain_snapshot(SETTINGS)

    def record_until_killed(self, folder, delay):
        """Return how many steps the recorder said were on the disk."""
        node = subprocess.Popen([sys.executable, ROOT / "nodes" / "recorder", f"_out:={folder}"])
        self._ask(node, "open", start=EpisodeStart("killed", "teleop"))
        for number in itertools.count():
            if number == 1:
                threading.Timer(delay, node.kill).start()
            snapshot = replace(self.scene, id=StepId("killed", number))
            if not self._ask(node, "commit", step=StepRecord(snapshot, "teleop")):
                return number
        raise AssertionError("unreachable")

    def _ask(self, node, phase, **content):
        turn = next(self._turns)
        self._requests.send(RecorderRequest(turn, phase, **content))
        until(lambda: self._answers.latest == Answer(turn) or node.poll() is not None)
        return self._answers.latest == Answer(turn)


def kills(count):
    totals, moments, manager = Counter(), random.Random(0), Manager()
    for _ in range(count):
        with tempfile.TemporaryDirectory() as folder:
            finished = manager.record_until_killed(folder, moments.uniform(0, 0.15))
            assert understudy("repair", folder).code == 0
            (episode,) = find_episodes([folder])
            for step in episode.steps():
                sent = replace(manager.scene, id=step.snapshot.id)
                assert wire.encode(step.snapshot) == wire.encode(sent)
            with rosbag.Bag(str(episode.path)) as bag:
                assert sum(1 for _ in bag.read_messages()) == bag.get_message_count()
            totals.update(finished_steps=finished, lost_steps=max(0, finished - episode.length))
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
    with own_master():
        result = {**kills(options.kills), **cuts(options.every)}
    print(json.dumps(result, indent=2))
    sys.exit(bool(result.get("lost_steps")))
