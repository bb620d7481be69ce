"""The fault campaign for continuous driving, on a user's own minimal robot."""

import signal
import time
from contextlib import contextmanager

import rospy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_msgs.msg import Bool

from support.campaign import Trial
from support.graph import Launched, await_link, freeze_master, until
from support.rover import DEADMAN, TOP_SPEED, running, write_task

NODES = ("observer", "executor", "guard", "teleop", "tree_policy")
FAULTS = (
    "estop_topic", "estop_key", "estop_caps_lock", "estop_button", "stale_colour", "frozen_colour",
    "pad_silent", "pad_unplugged", "deadman_silent", "deadman_released", "terminal_hangs",
    "master_hangs", "freeze_tree_policy", "freeze_episode_manager", "freeze_recorder",
    "freeze_executor", *(f"kill_{node}" for node in NODES),
)  # fmt: skip
FINAL = (
    "kill_recorder", "kill_episode_manager", "ctrl_c", "terminal_closes", "roslaunch_dies",
    "second_launch",
)  # fmt: skip


class ContinuousCampaign:
    """`forward` drives a `Rover` and is recorded."""

    def __init__(self, run, task):
        self.run, self._task = run, task
        self.unprovoked, self._reasons = [], []
        self.estop = rospy.Publisher("/understudy/estop", Bool, queue_size=1)
        self.diagnostics = rospy.Publisher("/diagnostics", DiagnosticArray, queue_size=1)
        self.tap = rospy.Subscriber("/diagnostics", DiagnosticArray, self._on_diagnostics)
        self._second = None

    def trial(self, fault, during="drive"):
        """Strike with one fault, check all that must follow, and mend it."""
        rover, watcher = self.run.rover, self.run.watcher
        self._get_moving(by_hand=fault.startswith("deadman"))
        self._reasons.clear()
        struck = time.time()
        expected, mend = self._strike(fault)
        try:
            rover.await_speed(0)
            reason = until(
                lambda: next(
                    (text for text in self._reasons if any(e in text for e in expected)), ""
                ),
                lambda: f"{fault} to give its reason: {set(self._reasons)}",
                30,
            )
            since = struck
            if fault == "second_launch":  # A replaced guard sends a zero before it is missed.
                since = max(when for when, speed, _ in rover.heard if speed)
        finally:
            mend()
        stopped = until(
            lambda: next((when for when, speed, _ in rover.heard if when > since and not speed), 0),
            f"the zero after {fault}",
        )
        if fault not in FINAL:
            watcher.status = None
            until(lambda: watcher.status and not watcher.status.blocker, f"{fault} to mend")
        time.sleep(0.5)
        assert not any(map(any, rover.since(stopped + 0.05))), f"the robot moved after {fault}"
        assert fault in FINAL or watcher.status.stop, f"the stop for {fault} did not latch"
        return Trial(fault, during, reason, stopped - struck)

    def _get_moving(self, by_hand):
        run = self.run
        await_link("/understudy/estop", "executor")
        await_link("/joy", "teleop")
        time.sleep(0.7)  # The pad shows that it repeats.
        run.start() if run.watcher.loop.phase == "idle" else run.watcher.arm()

        def at_speed():
            if run.watcher.status.stop:
                self.unprovoked.append(run.watcher.status.stop)
                run.watcher.arm()
            return run.rover.speeds[0] == TOP_SPEED

        until(at_speed, lambda: f"motion: {run.watcher.status}, {run.watcher.loop}")
        if by_hand:
            # From a stop, so that letting go does not hand back.
            run.watcher.command("estop")
            run.watcher.phase("await_arming")
            run.pad.hold(DEADMAN, ahead=0.5)
            time.sleep(0.2)
            run.watcher.arm()
            run.rover.await_speed(TOP_SPEED / 2)

    def _strike(self, fault):
        """Cause a fault. Return the reasons of which one must be given, and what mends it."""
        launch, pad, rover = self.run.launch, self.run.pad, self.run.rover
        kind, _, node = fault.partition("_")
        expired = "no new command"

        def mend():
            rover.fault, pad.silent, launch.answers = "", False, True
            pad.hold()
            self.estop.publish(False)

        if kind in ("kill", "freeze"):
            revive = launch.signal(node, signal.SIGKILL if kind == "kill" else signal.SIGSTOP)
            return (node, expired, "shut down"), (mend if fault in FINAL else revive)
        if kind in ("stale", "frozen"):
            rover.fault = kind
            return (kind, expired), mend
        if fault == "master_hangs":
            return ("master",), freeze_master()
        if fault == "second_launch":
            self._second = Launched(
                "autonomous.launch", sim="false", task=self._task, model="forward"
            )
            return (*NODES, "episode_manager"), mend  # Whichever is replaced first.
        unplugged = DiagnosticStatus(level=2, name="joy_node: Joystick Driver Status")
        strike, reason = {
            "estop_topic": (lambda: self.estop.publish(True), "emergency stop"),
            "estop_key": (lambda: launch.type(" "), "emergency stop"),
            "estop_caps_lock": (lambda: launch.type("K"), "emergency stop"),
            "estop_button": (lambda: (pad.hold(1), pad.tick()), "emergency stop"),
            "pad_silent": (lambda: setattr(pad, "silent", True), "joystick has gone"),
            "pad_unplugged": (lambda: self.diagnostics.publish(status=[unplugged]), "joystick"),
            "deadman_silent": (lambda: setattr(pad, "silent", True), "_autorepeat_rate"),
            "deadman_released": (self._let_go, "let go"),
            "terminal_hangs": (lambda: setattr(launch, "answers", False), "does not answer"),
            "terminal_closes": (launch.hang_up, "terminal has closed"),
            "ctrl_c": (lambda: launch.process.send_signal(signal.SIGINT), "shut down"),
            "roslaunch_dies": (launch.process.kill, "shut down"),
        }[fault]
        strike()
        return (reason,), mend

    def _let_go(self):
        self.run.pad.hold()
        self.run.pad.tick()

    def _on_diagnostics(self, array):
        self._reasons += [status.message for status in array.status if status.level == 2]

    def close(self):
        if self._second:
            self._second.__exit__(None)
        for each in (self.estop, self.diagnostics, self.tap):
            each.unregister()


@contextmanager
def continuous_campaign(folder, safety):
    folder.mkdir(parents=True, exist_ok=True)
    task = write_task(folder, safety)
    with running("autonomous.launch", task, model="forward", out=folder / "episodes") as run:
        campaign = ContinuousCampaign(run, task)
        try:
            yield campaign
        finally:
            campaign.close()
    until(lambda: not run.launch.nodes(), "the nodes to end")
