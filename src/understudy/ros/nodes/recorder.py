"""recorder: writes each episode as a bag.

The loop waits until a named step is on the disk. Continuous steps wait in a queue instead, and the
robot stops if the disk falls behind.
"""

from __future__ import annotations

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import rospy

from understudy.datasets.folder import discard, restore
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.messages import Answer, EpisodeStart, Outcome, RecorderRequest
from understudy.ros import launch
from understudy.ros.node import BEAT, Node, run
from understudy.ros.topics import Publisher, listen

MAX_QUEUE = 200
"""Requests that may wait for the disk. The robot stops long before there are so many."""
REPAIR = "`understudy repair` on its folder recovers the finished steps"


class Recorder:
    """Carries out the manager's requests, in order."""

    def __init__(self, folder: Path, started: launch.Launch) -> None:
        self._folder, self._launch = folder, started
        self._writer: EpisodeWriter | None = None
        self._steps = self._actions = self._interventions = 0
        self._kept: list[Path] = []
        self._discarded: list[Path] = []

    def serve(self, request: RecorderRequest) -> None:
        """Do what one request asks."""
        if request.start:
            self._open(request.start)
        elif request.step:
            self._append(Step(**vars(request.step)))
        elif request.phase == "close":
            self._finish(request.outcome)
        elif request.phase == "discard":
            self._discarded.append(discard(self._kept.pop()))
            rospy.loginfo("Moved to %s; z brings it back", self._discarded[-1])
        elif request.phase == "restore":
            self._kept.append(restore(self._discarded.pop()))
            rospy.loginfo("Brought back %s", self._kept[-1])

    def interrupt(self) -> None:
        """Finish any open episode as it stands."""
        if self._writer:
            self._finish("interrupted")

    def _open(self, start: EpisodeStart) -> None:
        self.interrupt()
        simulated = self._launch.simulated
        fields = {**vars(start), "seed": start.seed if simulated else None}
        header = EpisodeHeader(settings=self._launch.settings, simulated=simulated, **fields)
        self._writer = EpisodeWriter(self._folder, header)
        self._steps = self._actions = self._interventions = 0

    def _append(self, step: Step) -> None:
        writer = self._open_writer()
        if step.snapshot.id.step != self._steps:
            raise UnderstudyError(f"step {self._steps} never reached the recorder")
        self._writer = None  # A write that fails closes the file.
        writer.append(step)
        self._writer = writer
        self._steps += 1
        self._actions += bool(step.action)
        self._interventions += bool(step.intervention)

    def _finish(self, outcome: Outcome) -> None:
        writer, self._writer = self._open_writer(), None
        self._kept.append(writer.finish(EpisodeResult(outcome, self._actions, self._interventions)))
        rospy.loginfo("Saved %s", self._kept[-1])

    def _open_writer(self) -> EpisodeWriter:
        if self._writer is None:
            raise UnderstudyError(f"restarted during an episode; {REPAIR}")
        return self._writer


def record(node: Node) -> None:
    started = launch.receive(node)
    recorder = Recorder(Path(node.param("out", "")).expanduser().resolve(), started)
    answers = Publisher("answer/recorder", Answer)
    timeout = started.settings.robot.safety.node_timeout
    disk = ThreadPoolExecutor(1)
    queued: deque[tuple[RecorderRequest, float, Future[None]]] = deque()

    def serve(request: RecorderRequest) -> None:
        recorder.serve(request)
        if request.turn:
            answers.send(Answer(request.turn))

    def enqueue(request: RecorderRequest) -> None:
        if len(queued) <= MAX_QUEUE:
            queued.append((request, time.monotonic(), disk.submit(serve, request)))

    requests = listen("request/recorder", RecorderRequest, enqueue)
    try:
        while True:
            node.pause(BEAT / 2)
            while queued and queued[0][2].done():
                queued.popleft()[2].result()
            if len(queued) > MAX_QUEUE:
                raise UnderstudyError(f"the disk has stalled; {REPAIR}")
            # The loop itself times the requests that it waits for.
            late = queued and not queued[0][0].turn and time.monotonic() - queued[0][1] > timeout
            node.report("the disk is not keeping up" if late else "")
    finally:
        requests.unregister()
        disk.shutdown()
        recorder.interrupt()


def main() -> None:
    run("recorder", record)
