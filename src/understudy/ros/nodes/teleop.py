"""teleop: the operator's console. Keys and the joystick drive, and give commands."""

from __future__ import annotations

import os
import queue
import time

import numpy as np
import rospy

from understudy.config.commands import COMMANDS
from understudy.control.executor import TICK
from understudy.control.operator import EDITS, joy_command, key_help, key_map
from understudy.control.viewer import driven, gauges
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.messages import (
    Choice,
    ExecutorStatus,
    LoopState,
    Proposal,
    Snapshot,
    StepId,
    StepReport,
    StopCause,
)
from understudy.ros import launch, launcher
from understudy.ros.console import Terminal, Window
from understudy.ros.launch import String
from understudy.ros.node import BEAT, Node, run
from understudy.ros.pad import Pad
from understudy.ros.topics import Publisher, Subscriber, listen
from understudy.sensors.picture import step_picture

FOR_THE_MANAGER = COMMANDS.keys() - {"arm", "estop", "intervene", "quit", *EDITS}
"""The commands that mean nothing to the executor."""
BETWEEN_EPISODES = ("start", "start_difficult", "undo")
DURING_AN_EPISODE = ("keep", "fail")
REDRAW = 0.1
"""The least seconds between two pictures of continuous driving."""


class Teleop:
    """Routes presses to the loop, and tells the operator what it is waiting for."""

    def __init__(self, node: Node, terminal: Terminal) -> None:
        self._node, self._terminal = node, terminal
        started = launch.receive(node)
        self._settings = settings = started.settings
        self._listening, self._continuous = started.listening, bool(settings.task.action_space)
        self._deadman = f"button {settings.robot.joystick.deadman_button}"
        self._keys = key_map(settings)
        self._loop = node.subscribe("loop", LoopState)
        self._status = node.subscribe("status", ExecutorStatus)
        self._obstacle = node.subscribe("obstacle", String)
        self._commands = Publisher("command", String, latch=False)
        self._proposals = Publisher("proposal/teleop", Proposal, latch=not self._continuous)
        self._typed: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._pad = Pad(settings, self._stop, self._send_stick, node.wake)
        listen("teleop/key", String, lambda message: self._on_keys(message.data))
        self._toggled: LoopState | None = None
        self._window = self._open_window()
        # With no window to show them in, the pictures would only burden the link to the robot.
        self._snapshots = node.subscribe("snapshot", Snapshot) if self._window else None
        self._reports = Subscriber("step", StepReport) if self._window else None
        self._answered: StepId | None = None
        self._shown: Snapshot | None = None
        self._prompt = ""
        self._drawn = 0.0
        self._had_manager = self._was_ready = self._arming = self._quitting = False

    def spin(self) -> None:
        if self._terminal.present:
            self._terminal.say(f"\n{key_help(self._settings, self._listening)}\n")
            if not launcher.in_foreground():
                self._terminal.say("> No key works here until roslaunch is in the foreground.")
        self._terminal.listen(self._on_keys, 2 * self._settings.robot.safety.node_timeout)
        self._node.vigilant = True
        while True:
            self._node.pause(TICK if self._window or not self._continuous else BEAT / 2)
            for press in self._presses():
                self._press(press)
            self._node.report(self._lost_link())
            self._show()

    def _presses(self) -> list[str]:
        keys = [self._typed.get() for _ in range(self._typed.qsize())]
        if "?" in keys:
            self._terminal.say(key_help(self._settings, self._listening))
        elif strange := [key for key in keys if key.isprintable() and key not in self._keys]:
            self._reply(f"The key {strange[0]} does nothing; ? lists those that do.")
        return [self._keys[key] for key in keys if key in self._keys] + self._pad.presses()

    def _press(self, press: str) -> None:
        state = self._loop.latest
        if press == "arm" and (blocker := self._blocker()):
            self._terminal.say(f"> Cannot arm: {blocker}")
        elif press == "takeover" and self._continuous:
            self._terminal.say(f"> To take over, hold the joystick's {self._deadman}.")
        elif press == "estop" and self._listening:
            self._terminal.say("> Understudy only listens. Stop the robot with your own teleop.")
        elif press in FOR_THE_MANAGER and not self._commands.reaches("episode_manager"):
            self._terminal.say(f"> Cannot {press}: episode_manager is out of reach")
        elif press in EDITS and not self._commands.reaches("recorder"):
            self._terminal.say("> There is nothing to edit, since no recorder is running.")
        elif press in COMMANDS:
            # Armed, the robot waits for the operator's first step, so one press can do both.
            helping = press == "takeover" and self._clone_awaits_help()
            if press == "takeover":
                self._toggled = state
            for command in (press, "arm") if helping else (press,):
                self._commands.send(String(command))
            self._acknowledge(press, state)
        # A press at any other time is dropped: kept, it would act on a picture nobody had seen.
        elif state and self._awaits_operator(state):
            self._proposals.send(Proposal(state.id, "teleop", Choice(press)))
            self._answered = state.id
        elif not self._armed():
            self._reply(f"Cannot {press}.")
        elif state and state.phase == "idle":
            self._terminal.say(f"> Cannot {press} between episodes. Press s to start one.")

    def _acknowledge(self, command: str, state: LoopState | None) -> None:
        """Answer a command that would otherwise show no sign of having been heard."""
        phase = state.phase if state else "idle"
        self._quitting |= command == "quit" and self._commands.reaches("episode_manager")
        self._arming |= command == "arm" and not self._listening
        if command in BETWEEN_EPISODES and phase in ("decide", "drive", "await_arming"):
            self._reply("That is for between episodes; y or n ends this one.")
        elif command in BETWEEN_EPISODES and phase == "resume" and not self._armed():
            self._reply("Not yet.")
        elif command in DURING_AN_EPISODE and phase == "idle":
            self._reply("No episode is under way.")
        elif command == "estop" and not self._armed():
            self._terminal.say("> The robot is stopped.")

    def _reply(self, text: str) -> None:
        """Say why a key did nothing, and then what would."""
        self._terminal.say(f"> {text} {self._describe()}".rstrip())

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
        if self._terminal.hung:
            return "the operator's terminal does not answer"
        # Commands are not latched, so the robot may not be armed until they would arrive.
        if not self._commands.reaches("executor"):
            return "the stop key cannot reach the executor"
        self._had_manager |= self._commands.reaches("episode_manager")
        if not self._had_manager:
            return "the keys cannot reach episode_manager"
        return self._pad.problem()

    def _show(self) -> None:
        snapshot = self._snapshots and self._snapshots.latest
        due = not self._continuous or time.monotonic() - self._drawn >= REDRAW
        if self._window and snapshot and snapshot is not self._shown and due:
            self._shown, self._drawn = snapshot, time.monotonic()
            try:
                self._window.show(self._picture(snapshot))
            except UnderstudyError as error:
                rospy.logwarn("Cannot show step %d: %s", snapshot.id.step, error)
        if self._arming and self._armed():
            self._arming = False
            self._terminal.say("> Armed.")
        prompt = self._describe()
        if self._window:  # First, so that the terminal asks for no move before it can be judged.
            self._window.update(prompt or "Running. Space stops.", not self._armed())
        if prompt and prompt != self._prompt:
            self._terminal.say(f"> {prompt}")
        self._prompt = prompt

    def _picture(self, snapshot: Snapshot) -> np.ndarray:
        choice = None
        if self._reports and (report := self._reports.latest):
            choice = driven(Step(snapshot, report.driver, report.proposals, report.result))
        return step_picture(snapshot, self._settings, gauges(self._settings, choice))

    def _armed(self) -> bool:
        return bool(self._status.latest and not self._status.latest.stop and not self._blocker())

    def _describe(self) -> str:
        state, status = self._loop.latest, self._status.latest
        self._was_ready |= not self._blocker()
        if self._quitting or (state and state.phase == "end"):
            return "Ending the run."
        if not (state and status and self._was_ready):
            return "Starting."  # If it takes long, the manager says what for.
        if blocker := self._blocker():
            return f"{'Not recording' if self._listening else 'Stopped'}: {blocker}."
        if state.phase == "idle":
            return "Press s to start an episode, or S for a difficult situation."
        if self._continuous and status.cause is StopCause.HELP:
            choices = f"Hold {self._deadman} to drive, or press a to let it go on"
            return f"Stopped: {status.stop}. {choices}."
        if self._clone_awaits_help():
            return f"Stopped: {status.stop}. Press t to take over, or a to let it go on."
        if status.cause is StopCause.HELP and state.phase in ("act", "commit"):
            return ""  # The step is still being recorded.
        if status.stop:
            why = "Disarmed" if status.cause is StopCause.DISARMED else f"Stopped: {status.stop}"
            starting = " The episode then begins." if state.phase == "resume" else ""
            return f"{why}. Press a to arm.{starting}"
        obstacle = self._obstacle.latest
        if obstacle and obstacle.data and not self._awaits_operator(state):
            return (
                f"Standing: {obstacle.data}. It goes on when the way is clear, and may back away."
            )
        if state.phase == "drive":
            return self._describe_driving(state)
        return f"Step {state.id.step}: your move." if self._awaits_operator(state) else ""

    def _describe_driving(self, state: LoopState) -> str:
        if self._listening:
            return "Listening. Drive with your own teleop; no key here stops the robot."
        if state.driver != "teleop":
            return f"Driving. Space stops. Hold {self._deadman} to take over."
        if not self._pad.connected:
            topic = self._settings.robot.joystick.topic
            return f"Nothing publishes {topic}. Run: {joy_command(self._settings)}"
        return f"Hold {self._deadman} and drive with the stick. Press y or n to end the episode."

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
                self._stop()
            self._typed.put(key)
            self._node.wake()

    def _stop(self) -> None:
        self._commands.send(String("estop"))

    def _send_stick(self, stick: Choice | None) -> None:
        """The executor pairs it with each new snapshot. No action means that it was let go."""
        self._proposals.send(Proposal(StepId(), "teleop", stick or Choice("")))


def operate(node: Node) -> None:
    terminal = Terminal()
    try:
        Teleop(node, terminal).spin()
    finally:
        terminal.close()


def main() -> None:
    run("teleop", operate)
