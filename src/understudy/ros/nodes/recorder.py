"""recorder: writes each episode as a bag. The loop waits until each step is on the disk."""

from __future__ import annotations

import json
from pathlib import Path

import rospy
from pydantic import TypeAdapter

from understudy.datasets.folder import discard, restore
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.messages import ActionResult, Answer, LoopState, Proposal, Snapshot
from understudy.ros.node import Node, run
from understudy.ros.topics import Publisher

PROPOSAL, RESULT = TypeAdapter(Proposal), TypeAdapter(ActionResult)


class Recorder:
    """Serves the phases `open`, `commit`, `close`, `discard` and `restore`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writer: EpisodeWriter | None = None
        self._actions = self._interventions = 0
        self._kept: list[Path] = []
        self._discarded: list[Path] = []

    def serve(self, state: LoopState, snapshot: Snapshot | None) -> bool:
        """Do what the phase asks. Return False if it is not the recorder's, or must wait."""
        if state.phase == "open":
            self.interrupt()
            header = TypeAdapter(EpisodeHeader).validate_json(state.details)
            self._writer = EpisodeWriter(self._folder, header)
            self._actions = self._interventions = 0
        elif state.phase == "commit" and snapshot and snapshot.id == state.id:
            self._append(snapshot, state.details)
        elif state.phase == "close":
            self._finish(EpisodeResult(**json.loads(state.details)))
        elif state.phase == "discard":
            self._discarded.append(discard(self._kept.pop()))
            rospy.loginfo("Moved to %s; z brings it back", self._discarded[-1])
        elif state.phase == "restore":
            self._kept.append(restore(self._discarded.pop()))
            rospy.loginfo("Brought back %s", self._kept[-1])
        else:
            return False
        return True

    def interrupt(self) -> None:
        """Finish any open episode as it stands."""
        if self._writer:
            self._finish(EpisodeResult("interrupted", self._actions, self._interventions))

    def _append(self, snapshot: Snapshot, details: str) -> None:
        record = json.loads(details)
        step = Step(
            snapshot,
            record["driver"],
            tuple(map(PROPOSAL.validate_python, record["proposals"])),
            record["result"] and RESULT.validate_python(record["result"]),
            record["intervention"],
        )
        writer, self._writer = self._open_writer(), None  # A write that fails closes the file.
        writer.append(step)
        self._writer = writer
        self._actions += bool(step.action)
        self._interventions += bool(step.intervention)

    def _finish(self, ending: EpisodeResult) -> None:
        writer, self._writer = self._open_writer(), None
        self._kept.append(writer.finish(ending))
        rospy.loginfo("Saved %s", self._kept[-1])

    def _open_writer(self) -> EpisodeWriter:
        if self._writer is None:
            raise UnderstudyError(
                "restarted during an episode; run `understudy repair` on its folder"
            )
        return self._writer


def record(node: Node) -> None:
    recorder = Recorder(Path(node.param("out", "")).expanduser().resolve())
    loop, snapshots = node.subscribe("loop", LoopState), node.subscribe("snapshot", Snapshot)
    answers = Publisher("answer/recorder", Answer)
    node.report()
    served = None
    try:
        while True:
            node.pause()
            state = loop.latest
            if state and state.turn != served and recorder.serve(state, snapshots.latest):
                served = state.turn
                answers.send(Answer(served))
    finally:
        recorder.interrupt()


def main() -> None:
    run("recorder", record)
