"""recorder: writes each episode as a bag.

The loop waits until a named step is on the disk. Continuous steps wait in a queue instead, and the
robot stops if the disk falls behind.
"""

from __future__ import annotations

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Callable

import rospy

from understudy.control.operator import EDITS
from understudy.datasets.folder import discard, restore
from understudy.datasets.live_edits import LiveEdits
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import DEMONSTRATORS, EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.messages import Answer, EpisodeStart, LoopState, Outcome, RecorderRequest
from understudy.ros import launch
from understudy.ros.launch import String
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
        self._edits: LiveEdits | None = None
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

    def edit(self, command: str, state: LoopState | None) -> None:
        """Carry out one of EDITS, which the operator gave while the loop was in `state`."""
        if not (self._writer and self._edits):
            rospy.logwarn("No episode is being recorded; `understudy edit` changes a finished one")
        elif command == "mark_difficult":
            rospy.loginfo(self._edits.mark())
        else:
            rospy.loginfo(self._edits.drop_last(_under_way(state)))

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
        self._edits = LiveEdits(self._writer, bool(header.settings.task.action_space))
        self._steps = self._actions = self._interventions = 0

    def _append(self, step: Step) -> None:
        writer = self._open_writer()
        if step.snapshot.id.step != self._steps:
            raise UnderstudyError(f"step {self._steps} never reached the recorder")
        self._writer = None  # A write that fails closes the file.
        writer.append(step)
        self._writer = writer
        if self._edits:
            self._edits.add(step)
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


def _under_way(state: LoopState | None) -> int | None:
    """Return the number of the demonstrated step that the robot is carrying out, if it is."""
    if state and state.phase in ("act", "commit") and state.driver in DEMONSTRATORS:
        return state.id.step
    return None


def record(node: Node) -> None:
    started = launch.receive(node)
    recorder = Recorder(Path(node.param("out", "")).expanduser().resolve(), started)
    answers = Publisher("answer/recorder", Answer)
    timeout = started.settings.robot.safety.node_timeout
    disk = ThreadPoolExecutor(1)
    queued: deque[tuple[bool, float, Future[None]]] = deque()
    loop = node.subscribe("loop", LoopState)

    def serve(request: RecorderRequest) -> None:
        recorder.serve(request)
        if request.turn:
            answers.send(Answer(request.turn))

    def enqueue(work: Callable[[], None], awaited: bool) -> None:
        if len(queued) <= MAX_QUEUE:
            queued.append((awaited, time.monotonic(), disk.submit(work)))

    def on_request(request: RecorderRequest) -> None:
        enqueue(partial(serve, request), awaited=bool(request.turn))

    def on_command(message: String) -> None:
        if message.data in EDITS:
            enqueue(partial(recorder.edit, message.data, loop.latest), awaited=False)

    requests = listen("request/recorder", RecorderRequest, on_request)
    commands = listen("command", String, on_command)
    try:
        while True:
            node.pause(BEAT / 2)
            while queued and queued[0][2].done():
                queued.popleft()[2].result()
            if len(queued) > MAX_QUEUE:
                raise UnderstudyError(f"the disk has stalled; {REPAIR}")
            # The loop itself times the requests that it waits for.
            late = queued and not queued[0][0] and time.monotonic() - queued[0][1] > timeout
            node.report("the disk is not keeping up" if late else "")
    finally:
        requests.unregister()
        commands.unregister()
        disk.shutdown()
        recorder.interrupt()


def main() -> None:
    run("recorder", record)
