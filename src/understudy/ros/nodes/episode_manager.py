"""episode_manager: runs the loop, episode after episode, and alone advances its state."""

from __future__ import annotations

import itertools
from dataclasses import asdict, replace

import rospy
from pydantic import TypeAdapter

from understudy.control.drivers import find_policy
from understudy.control.heartbeats import HeartbeatMonitor
from understudy.control.loop import run_episode, run_reset
from understudy.control.task import task_for
from understudy.episode import (
    DEMONSTRATORS,
    DIFFICULT,
    EpisodeHeader,
    EpisodeResult,
    Step,
    new_episode_name,
)
from understudy.errors import UnderstudyError, unknown
from understudy.messages import Driver, Heartbeat, Phase
from understudy.ros import launch
from understudy.ros.environment import RosEnvironment
from understudy.ros.node import Node, run
from understudy.ros.topics import listen
from understudy.sim.seeds import training_seeds

RECORDER_GRACE = 5.0
"""Seconds of silence after which the recorder is taken for dead. The robot stops far sooner."""
STARTS = ("start", "start_difficult")


class Manager:
    """One run of a launch file."""

    def __init__(self, node: Node) -> None:
        self._node, self._crew = node, HeartbeatMonitor()
        listen("heartbeat", Heartbeat, self._crew.hear)
        node.checks.append(self._end_if_a_node_gave_up)
        started = launch.receive(node)
        settings, self._simulated = started.settings, started.simulated
        self._skill = task_for(settings)
        self._recording = bool(node.param("out", ""))

        demonstrator, model = node.param("demonstrator", ""), node.param("model", "")
        if demonstrator and demonstrator not in DEMONSTRATORS:
            raise unknown("demonstrator", demonstrator, DEMONSTRATORS)
        if not (demonstrator or model):
            raise UnderstudyError("say what drives: model:=FILE, expert, forward or straight")
        pilot = None if demonstrator == "teleop" else find_policy(model or "expert", settings)
        driver: Driver = pilot.driver if pilot else "teleop"
        tags = tuple(filter(None, map(str.strip, node.param("tags", "").split(","))))
        self._header = EpisodeHeader(
            "",
            settings,
            driver,
            self._simulated,
            tags=tags,
            policy=pilot.name if pilot else "",
            model_hash=pilot.model_hash if pilot else "",
        )
        needed = {
            "teleop": True,
            "simulator": self._simulated,
            "recorder": self._recording,
            "terrain_features": settings.task.terrain,
            "stuck_detector": settings.task.terrain,
            node.param("policy_node", ""): pilot,
        }
        crew = tuple(name for name, wanted in needed.items() if wanted)
        self._rig = RosEnvironment(node, started, self._crew, crew, driver)
        self._kept: list[EpisodeResult] = []
        self._discarded: list[EpisodeResult] = []
        self._staged = False

    def run(self) -> None:
        """Run the episodes asked for; with none asked for, until the operator quits."""
        node, rig = self._node, self._rig
        episodes = node.param("episodes", 0)
        first = training_seeds(node.param("seed", 0), episodes or 1).start
        node.report()
        unattended = self._simulated and rig.driver != "teleop"
        difficult = node.param("difficult", False)
        for seed in itertools.count(first):
            start = "start" if unattended else self._await_start()
            while self._episode(seed, difficult or start == "start_difficult") == "redo":
                pass
            if episodes and len(self._kept) >= episodes:
                return
            # Once started by hand, a script that stages its own episodes needs nobody.
            unattended |= self._skill.resets_itself and rig.driver == "expert"

    def summarise(self) -> None:
        """Log how the kept episodes went."""
        if kept := self._kept:
            rospy.loginfo(
                "%d of %d episodes succeeded, with %d interventions in all",
                sum(ending.success for ending in kept),
                len(kept),
                sum(ending.interventions for ending in kept),
            )

    def _await_start(self) -> str:
        rig = self._rig
        while True:
            rig.announce("idle")
            command = rig.wait(lambda: rig.commands.popleft() if rig.commands else None)
            if command in ("discard", "redo") and self._kept:
                self._discard()
            if command == "undo" and self._discarded:
                self._tell_recorder("restore")
                self._kept.append(self._discarded.pop())
            if command in (*STARTS, "redo"):
                return command

    def _episode(self, seed: int, difficult: bool) -> str:
        """Stage and run one episode. Return the command that ended it, if the operator did."""
        rig, skill, name = self._rig, self._skill, new_episode_name()
        rig.await_arming(by_itself=True)
        rig.commands.clear()
        if self._simulated and not (self._staged and skill.resets_itself and not difficult):
            rig.ask("simulator", "stage", {"seed": seed, "difficult": difficult})
            self._staged = False
        if skill.resets_itself:
            run_reset(rig, skill, name, seed, first=not self._staged)
        self._staged = True
        # Keys pressed during the reset were about the last episode, not about this one.
        if {"discard", "redo"} & set(rig.commands.copy()) and self._kept:
            self._discard()
        rig.commands.clear()

        header = replace(
            self._header,
            name=name,
            seed=seed if self._simulated else None,
            tags=(*self._header.tags, DIFFICULT) if difficult else self._header.tags,
        )
        self._tell_recorder("open", TypeAdapter(EpisodeHeader).dump_python(header, mode="json"))
        rospy.loginfo("Episode %d (%s): %s drives", len(self._kept) + 1, name, rig.driver)
        rig.ended_by = ""
        ending = run_episode(rig, skill, name, self._commit)
        self._tell_recorder("close", asdict(ending))
        self._kept.append(ending)
        rospy.loginfo(
            "Episode %d: %s after %d steps and %d interventions",
            *(len(self._kept), ending.outcome, ending.steps, ending.interventions),
        )
        # A press that came just too late for the last step is still meant for this episode.
        late = [command for command in rig.commands.copy() if command in ("discard", "redo")]
        ended_by = late[0] if late else rig.ended_by
        rig.commands.clear()
        if ended_by in ("discard", "redo"):
            self._discard()
        return ended_by

    def _commit(self, step: Step) -> None:
        # The recorder has the snapshot already.
        self._tell_recorder(
            "commit",
            {
                "proposals": [asdict(proposal) for proposal in step.proposals],
                "result": step.result and asdict(step.result),
                "driver": step.driver,
                "intervention": step.intervention,
            },
        )
        if step.action:
            rospy.loginfo("  step %3d  %s", step.snapshot.id.step, step.action)

    def _discard(self) -> None:
        self._tell_recorder("discard")
        self._discarded.append(self._kept.pop())

    def _tell_recorder(self, phase: Phase, details: object = None) -> None:
        if self._recording:
            self._rig.ask("recorder", phase, details)

    def _end_if_a_node_gave_up(self) -> None:
        if fatality := self._crew.fatality():
            raise UnderstudyError(fatality)
        if self._crew.lost("recorder", RECORDER_GRACE):
            raise UnderstudyError(
                "the recorder has died, so the recording ends here; "
                "`understudy repair` on its folder recovers every finished step"
            )


def manage(node: Node) -> None:
    manager = Manager(node)
    try:
        manager.run()
    finally:
        manager.summarise()


def main() -> None:
    run("episode_manager", manage, leads=True)
