"""teleop: the operator's console. One press is one step; keys and joystick also give commands."""

from __future__ import annotations

import os
import queue
import time

import rospy

from understudy.config.commands import COMMANDS
from understudy.control.executor import TICK
from understudy.control.operator import Joystick, key_help, key_map
from understudy.errors import UnderstudyError
from understudy.messages import (
    Choice,
    ExecutorStatus,
    LoopState,
    Proposal,
    Snapshot,
    StepId,
    StopCause,
    noetic,
)
from understudy.ros import launch, launcher
from understudy.ros.console import Terminal, Window
from understudy.ros.launch import String
from understudy.ros.node import Node, run
from understudy.ros.topics import Publisher, listen
from understudy.sensors.picture import step_picture

Joy = noetic.sensor_msgs__msg__Joy

FOR_THE_MANAGER = COMMANDS.keys() - {"arm", "estop", "intervene", "quit"}
"""The commands that mean nothing to the executor."""
LOST_FOR = 1.0
"""Seconds for which a lost joystick is a problem: enough to stop the robot, not to bar the keys."""


class Teleop:
    """Routes presses to the loop, and tells the operator what it is waiting for."""

    def __init__(self, node: Node, terminal: Terminal) -> None:
        self._node, self._terminal = node, terminal
        self._settings = settings = launch.receive(node).settings
        self._keys, self._joystick = key_map(settings), Joystick(settings)
        self._loop = node.subscribe("loop", LoopState)
        self._status = node.subscribe("status", ExecutorStatus)
        self._commands = Publisher("command", String, latch=False)
        self._proposals = Publisher("proposal/teleop", Proposal)
        self._joys: queue.SimpleQueue[tuple[Joy, float]] = queue.SimpleQueue()
        self._typed: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._joy_problem = ""
        self._joy = listen(settings.robot.joystick.topic, Joy, self._on_joy)
        listen("teleop/key", String, lambda message: self._on_keys(message.data))
        self._toggled: LoopState | None = None
        self._window = self._open_window()
        # With no window to show them in, the pictures would only burden the link to the robot.
        self._snapshots = node.subscribe("snapshot", Snapshot) if self._window else None
        self._answered: StepId | None = None
        self._shown: Snapshot | None = None
        self._prompt = ""
        self._joy_lost: float | None = None
        self._had_joy = self._had_manager = self._was_ready = False

    def spin(self) -> None:
        if self._terminal.present:
            self._terminal.say(f"\n{key_help(self._settings)}\n")
            if not launcher.in_foreground():
                self._terminal.say("> No key works here until roslaunch is in the foreground.")
        self._terminal.listen(self._on_keys)
        self._node.vigilant = True
        while True:
            self._node.pause(TICK)
            for press in self._presses():
                self._press(press)
            self._node.report(self._lost_link())
            self._show()

    def _presses(self) -> list[str]:
        keys = [self._typed.get() for _ in range(self._typed.qsize())]
        if "?" in keys:
            self._terminal.say(key_help(self._settings))
        presses = [self._keys[key] for key in keys if key in self._keys]
        for _ in range(self._joys.qsize()):
            joy, when = self._joys.get()
            presses += self._joystick.poll(when)
            presses += self._joystick.update(joy.axes.tolist(), joy.buttons.tolist(), when)
        return presses + self._joystick.poll(time.monotonic())

    def _press(self, press: str) -> None:
        state = self._loop.latest
        if press == "arm" and (blocker := self._blocker()):
            self._terminal.say(f"> Cannot arm: {blocker}")
        elif press in FOR_THE_MANAGER and not self._commands.reaches("episode_manager"):
            self._terminal.say(f"> Cannot {press}: episode_manager is out of reach")
        elif press in COMMANDS:
            # Armed, the robot waits for the operator's first step, so one press can do both.
            helping = press == "takeover" and self._clone_awaits_help()
            if press == "takeover":
                self._toggled = state
            for command in (press, "arm") if helping else (press,):
                self._commands.send(String(command))
        # A press at any other time is dropped: kept, it would act on a picture nobody had seen.
        elif state and self._awaits_operator(state):
            self._proposals.send(Proposal(state.id, "teleop", Choice(press)))
            self._answered = state.id

    def _clone_awaits_help(self) -> bool:
        state, status = self._loop.latest, self._status.latest
        if not (state and status and state.phase == "await_arming") or self._blocker():
            return False
        # After a takeover the same press hands back, which must never set the robot going.
        taken_over = state.driver == "teleop" or state == self._toggled
        return status.cause is StopCause.HELP and not taken_over

    def _blocker(self) -> str:
        status = self._status.latest
        if status is None or self._status.age > self._settings.robot.safety.node_timeout:
            # Sent now, `arm` would arrive whenever the link came back, and catch everyone unawares.
            return "the executor is out of reach"
        return status.blocker

    def _awaits_operator(self, state: LoopState) -> bool:
        seen = not self._window or (self._shown is not None and self._shown.id == state.id)
        asked = state.phase == "decide" and state.driver == "teleop"
        return asked and seen and state.id != self._answered

    def _lost_link(self) -> str:
        if self._terminal.lost:
            return "the operator's terminal has closed"
        # Commands are not latched, so the robot may not be armed until they would arrive.
        if not self._commands.reaches("executor"):
            return "the stop key cannot reach the executor"
        self._had_manager |= self._commands.reaches("episode_manager")
        if not self._had_manager:
            return "the keys cannot reach episode_manager"
        connected = self._joy.get_num_connections() > 0
        if self._had_joy and not connected:
            self._joy_lost = time.monotonic()
        self._had_joy = connected
        if connected and self._joy_problem:
            return self._joy_problem
        recent = self._joy_lost is not None and time.monotonic() - self._joy_lost < LOST_FOR
        return "the joystick has gone" if recent else ""

    def _show(self) -> None:
        snapshot = self._snapshots and self._snapshots.latest
        if self._window and snapshot and snapshot is not self._shown:
            self._shown = snapshot
            try:
                self._window.show(step_picture(snapshot, self._settings))
            except UnderstudyError as error:
                rospy.logwarn("Cannot show step %d: %s", snapshot.id.step, error)
        prompt = self._describe()
        if self._window:  # First, so that the terminal asks for no move before it can be judged.
            self._window.update(prompt or "Running. Space stops.", not self._armed())
        if prompt and prompt != self._prompt:
            self._terminal.say(f"> {prompt}")
        self._prompt = prompt

    def _armed(self) -> bool:
        return bool(self._status.latest and not self._status.latest.stop and not self._blocker())

    def _describe(self) -> str:
        state, status = self._loop.latest, self._status.latest
        self._was_ready |= not self._blocker()
        if not (state and status and self._was_ready):
            return "Starting."  # If it takes long, the manager says what for.
        if blocker := self._blocker():
            return f"Stopped: {blocker}."
        if state.phase == "idle":
            return "Press s to start an episode, or S for a difficult situation."
        if self._clone_awaits_help():
            return f"Stopped: {status.stop}. Press t to take over, or a to let it go on."
        if status.cause is StopCause.HELP and state.phase in ("act", "commit"):
            return ""  # The step is still being recorded.
        if status.stop:
            why = "Disarmed" if status.cause is StopCause.DISARMED else f"Stopped: {status.stop}"
            return f"{why}. Press a to arm."
        return f"Step {state.id.step}: your move." if self._awaits_operator(state) else ""

    def _open_window(self) -> Window | None:
        if not (os.environ.get("DISPLAY") and self._node.param("window", True)):
            return None
        try:
            return Window(self._on_keys)
        except Exception as error:  # No Tk, or a display that refuses: the keys still work.
            rospy.logwarn("Cannot open the operator's window: %s", error)
            return None

    def _on_keys(self, keys: str) -> None:
        for key in keys:
            if self._keys.get(key) == "estop":  # At once: the main thread may be drawing.
                self._commands.send(String("estop"))
            self._typed.put(key)
            self._node.wake()

    def _on_joy(self, message: Joy) -> None:
        if self._joystick.stops(message.buttons.tolist()):
            self._commands.send(String("estop"))
        self._joy_problem = self._joystick.problem(message.buttons.tolist())
        self._joys.put((message, time.monotonic()))
        self._node.wake()


def operate(node: Node) -> None:
    terminal = Terminal()
    try:
        Teleop(node, terminal).spin()
    finally:
        terminal.close()


def main() -> None:
    run("teleop", operate)
