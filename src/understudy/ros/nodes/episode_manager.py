"""episode_manager: runs the loop, episode after episode, and alone advances its state."""

from __future__ import annotations

import itertools
from contextlib import suppress
from dataclasses import replace

import rospy

from understudy.control.drivers import NamedPolicy, find_policy
from understudy.control.heartbeats import HeartbeatMonitor
from understudy.control.loop import run_episode, run_reset
from understudy.control.summary import describe_episode, describe_run
from understudy.control.task import task_for
from understudy.episode import (
    DEMONSTRATORS,
    DIFFICULT,
    EpisodeResult,
    Step,
    new_episode_name,
)
from understudy.errors import UnderstudyError, unknown
from understudy.messages import Driver, EpisodeStart, Heartbeat, Phase
from understudy.ros import launch
from understudy.ros.continuous_environment import ContinuousEnvironment
from understudy.ros.environment import Quit, RosEnvironment
from understudy.ros.node import Node, run
from understudy.ros.nodes.policy import start_policy_node
from understudy.ros.topics import listen
from understudy.sim.seeds import launch_seed

RECORDER_GRACE = 5.0
"""Seconds of silence after which the recorder is taken for dead. The robot stops far sooner."""
ADVICE_AFTER = 2.0
"""Seconds from the stop for any other silent node to the advice on what to do."""
STARTS = ("start", "start_difficult")
SIDES = ("all", "robot", "workstation")


class Manager:
    """One run of a launch file."""

    def __init__(self, node: Node) -> None:
        if (side := node.param("side", "all")) not in SIDES:
            raise unknown("side", side, SIDES)
        self._node, self._heartbeats = node, HeartbeatMonitor()
        listen("heartbeat", Heartbeat, self._heartbeats.hear)
        node.checks.append(self._end_if_a_node_gave_up)
        started = launch.receive(node)
        settings, self._simulated = started.settings, started.simulated
        self._task = task_for(settings)
        self._recording = bool(node.param("out", ""))

        policy = _chosen_policy(node, started)
        driver: Driver = policy.driver if policy else "teleop"
        tags = tuple(filter(None, map(str.strip, node.param("tags", "").split(","))))
        self._start = EpisodeStart("", driver, tags=tags)
        needed = ["teleop"]
        needed += ["simulator"] if self._simulated else []
        needed += ["recorder"] if self._recording else []
        needed += [name for section in settings.task.sections for name in section.nodes]
        if policy:
            self._start = replace(self._start, policy=policy.name, model_hash=policy.model_hash)
            needed.append(start_policy_node(policy))
        kind = ContinuousEnvironment if self._task.actions.continuous else RosEnvironment
        self._environment = kind(node, started, self._heartbeats, tuple(needed), driver)
        self._kept: list[EpisodeResult] = []
        self._discarded: list[EpisodeResult] = []
        self._was_reset = False
        self._last_driver = driver
        self._watched = ("executor", "observer", "guard", *needed)
        self._lost: set[str] = set()
        node.checks.append(self._advise_on_lost_nodes)

    def run(self) -> None:
        """Run the episodes asked for; with none asked for, until the operator quits."""
        try:
            with suppress(Quit):
                self._run_episodes()
            self._environment.end()
        finally:
            if self._kept:
                rospy.loginfo(describe_run(self._kept))

    def _run_episodes(self) -> None:
        node, environment = self._node, self._environment
        episodes = node.param("episodes", 0)
        given = node.param("seed", 0) if node.param("seed", "") else None
        first = launch_seed(given, episodes or 1, self._recording)
        node.report()
        unattended = self._simulated and environment.driver != "teleop"
        difficult = node.param("difficult", False)
        for seed in itertools.count(first):
            start = "start" if unattended else self._await_start()
            while self._episode(seed, difficult or start == "start_difficult") == "redo":
                pass
            if episodes and len(self._kept) >= episodes:
                return
            # Once started by hand, a script that resets its own episodes needs nobody.
            unattended |= self._task.resets_itself and environment.driver == "expert"

    def _await_start(self) -> str:
        environment = self._environment
        while True:
            environment.announce("idle")
            command = environment.wait(
                lambda: environment.commands.popleft() if environment.commands else None
            )
            if command in ("discard", "redo") and self._kept:
                self._discard()
            elif command == "discard":
                rospy.loginfo("This run has no episode to discard")
            elif command == "undo" and self._discarded:
                self._tell_recorder("restore")
                self._kept.append(self._discarded.pop())
            elif command == "undo":
                rospy.loginfo("This run has no discarded episode to bring back")
            if command in (*STARTS, "redo"):
                return command

    def _episode(self, seed: int, difficult: bool) -> str:
        """Set up and run one episode. Return the command that ended it, if the operator did."""
        environment, task, name = self._environment, self._task, new_episode_name()
        environment.driver = (
            environment.usual_driver if task.actions.continuous else environment.driver
        )
        environment.await_arming(by_itself=True, unless=("estop",))
        cancelled = "estop" in environment.commands
        environment.commands.clear()
        if cancelled:
            return "estop"
        if self._simulated and not (self._was_reset and task.resets_itself and not difficult):
            environment.ask_simulator("reset", seed=seed, difficult=difficult)
            self._was_reset = False
        if task.resets_itself:
            environment.resetting = True
            run_reset(environment, task, name, seed, first=not self._was_reset)
            environment.resetting = False
        self._was_reset = True
        # Keys pressed during the reset were about the last episode, not about this one.
        if {"discard", "redo"} & set(environment.commands.copy()) and self._kept:
            self._discard()
        environment.commands.clear()

        tags = (*self._start.tags, DIFFICULT) if difficult else self._start.tags
        self._tell_recorder("open", start=replace(self._start, name=name, seed=seed, tags=tags))
        known_as = f"{name}, seed {seed}" if self._simulated else name
        rospy.loginfo(
            "Episode %d (%s): %s drives", len(self._kept) + 1, known_as, environment.driver
        )
        environment.ended_by, self._last_driver = "", environment.driver
        result = run_episode(environment, task, name, self._commit)
        environment.announce("close")  # This stops the base, whether or not there is a recorder.
        self._tell_recorder("close", outcome=result.outcome)
        self._kept.append(result)
        rospy.loginfo("Episode %d: %s", len(self._kept), describe_episode(result))
        # A press that came just too late for the last step is still meant for this episode.
        late = [
            command for command in environment.commands.copy() if command in ("discard", "redo")
        ]
        ended_by = late[0] if late else environment.ended_by
        environment.commands.clear()
        if ended_by in ("discard", "redo"):
            self._discard()
        return ended_by

    def _commit(self, step: Step) -> None:
        if self._recording:
            self._environment.commit(step)
        if step.action and not self._task.actions.continuous:
            rospy.loginfo("  step %3d  %s", step.snapshot.id.step, step.action)
        elif step.action and step.driver != self._last_driver:
            self._last_driver = step.driver
            by_hand = step.driver == "teleop"
            rospy.loginfo("You have taken over" if by_hand else f"The {step.driver} drives again")

    def _discard(self) -> None:
        self._tell_recorder("discard")
        self._discarded.append(self._kept.pop())

    def _tell_recorder(self, phase: Phase, **content: object) -> None:
        if self._recording:
            self._environment.ask_recorder(phase, **content)

    def _advise_on_lost_nodes(self) -> None:
        timeout = self._task.settings.robot.safety.node_timeout + ADVICE_AFTER
        lost = {name for name in self._watched if self._heartbeats.lost(name, timeout)}
        if newly := sorted(lost - self._lost):
            rospy.logwarn(
                "No word from %s. If a link is down, mend it and press a. A node that has died is "
                "not restarted: press Ctrl-C, which keeps what was recorded, and launch again",
                ", ".join(newly),
            )
        self._lost = lost

    def _end_if_a_node_gave_up(self) -> None:
        if fatality := self._heartbeats.fatality():
            raise UnderstudyError(fatality)
        if self._heartbeats.lost("recorder", RECORDER_GRACE):
            raise UnderstudyError(
                "the recorder has died, so the recording ends here; "
                "`understudy repair` on its folder recovers every finished step"
            )


def _chosen_policy(node: Node, started: launch.Launch) -> NamedPolicy | None:
    """Return the policy that the launch's arguments name, or None if a person drives."""
    demonstrator, model = node.param("demonstrator", ""), node.param("model", "")
    if demonstrator and demonstrator not in (choices := (*DEMONSTRATORS, "listen")):
        raise unknown("demonstrator", demonstrator, choices)
    if not (demonstrator or model):
        raise UnderstudyError(
            "say what drives: model:=FILE, package.module:Class, expert, forward or straight"
        )
    if (demonstrator == "listen") != started.listening:
        raise UnderstudyError("give demonstrator:=listen to both sides, or to neither")
    if not model:
        return None
    policy = find_policy(model, started.settings)
    if policy.model and not started.simulated:
        card, robot = policy.model.card, started.settings.robot
        if card.training.simulated:
            rospy.logwarn("%s learnt only in simulation, and now drives a real robot", policy.name)
        if (trained := card.settings.robot.name) != robot.name:
            rospy.logwarn(
                "%s learnt on another robot: %s, not %s", policy.name, trained, robot.name
            )
    return policy


def main() -> None:
    run("episode_manager", lambda node: Manager(node).run(), leads=True)
