"""Starting launch files on this process's ROS master, and watching what they do."""

import os
import pty
import re
import select
import signal
import subprocess
import threading
import time
import xmlrpc.client
from contextlib import suppress
from pathlib import Path

import rosgraph
import rospy

from understudy.messages import ExecutorStatus, LoopState
from understudy.ros.console import QUESTION
from understudy.ros.launch import String
from understudy.ros.topics import Publisher, listen

PATIENCE = 120
"""Seconds that a test waits for something to happen. It bounds hangs, and measures nothing."""


def until(condition, what="", timeout=PATIENCE):
    """Return the condition's first true value."""
    end = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < end, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(0.005)
    return value


def await_link(topic, *nodes):
    """Wait until these nodes would get what this process publishes on a topic with no latch."""
    publisher = rospy.topics.get_topic_manager().get_publisher_impl(topic)
    until(
        lambda: all(publisher.has_connection(f"/understudy/{node}") for node in nodes),
        f"{topic} to reach {nodes}",
    )


def pid_of(node):
    with xmlrpc.client.ServerProxy(
        rosgraph.Master("/test").lookupNode(f"/understudy/{node}")
    ) as api:
        return api.getPid("/test")[2]


def freeze_master():
    """Suspend the master that this test or benchmark runs on. Return what wakes it."""
    pid = rosgraph.Master("/test").getPid()
    os.kill(pid, signal.SIGSTOP)
    return lambda: os.kill(pid, signal.SIGCONT)


class Launched:
    """A roslaunch on a terminal of its own, as a user would start it."""

    def __init__(self, file, *, cwd=None, env=None, python_path=None, prefix=(), **arguments):
        self.terminal, theirs = pty.openpty()
        if file != "replay.launch":  # So that a test meets the same course every time.
            arguments.setdefault("seed", 0)
        words = [f"{name}:={value}" for name, value in arguments.items() if value is not None]
        env = {**os.environ, "DISPLAY": "", **(env or {})}
        if python_path:
            env["PYTHONPATH"] = f"{python_path}:{env['PYTHONPATH']}"
        self.process = subprocess.Popen(
            [*prefix, "roslaunch", "--skip-log-check", "understudy", file, *words],
            stdin=theirs, stdout=theirs, stderr=theirs, cwd=cwd, start_new_session=True,
            env=env,
        )  # fmt: skip
        os.close(theirs)
        self._output = bytearray()
        self._revived = []
        self._hung_up = False
        self.answers = True
        """Whether the terminal says where its cursor is when asked, as a real one does."""
        self._unanswered = 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        for process in (self.process, *self._revived):
            process.send_signal(signal.SIGINT)
        for process in (self.process, *self._revived):
            process.wait(PATIENCE)
        if kind:
            print(self.output.partition("ROS_MASTER_URI=")[2])

    @property
    def output(self):
        return self._output.decode(errors="replace")

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def hang_up(self):
        """Close the terminal, as a dropped SSH connection does."""
        self._hung_up = True
        self._reader.join()
        os.close(self.terminal)

    def nodes(self):
        """The pid of each of the launch's nodes that still runs, by the name that it began with."""
        running = {}
        for name, pid in re.findall(r"(\w+)-\d+\]: started with pid \[(\d+)\]", self.output):
            with suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_bytes():
                    running[name] = int(pid)
        return running

    def says(self, text, since=0):
        """Wait for text to be printed, past a length that `output` had."""
        until(lambda: text in self.output[since:], repr(text))

    def finish(self, timeout=PATIENCE):
        """Wait for the launch to end by itself, and return all that it printed."""
        self.process.wait(timeout)
        self._reader.join(PATIENCE)
        assert "Traceback" not in self.output and "TF_REPEATED" not in self.output
        return self.output

    def refusal(self):
        """As `finish`, for a launch that ends as soon as its manager is up.

        The manager is held until the other nodes have loaded, since Python prints a traceback if
        roslaunch interrupts it in the moment before any code of ours has run.
        """

        def pids(node):
            started = rf"/{node}-\d+\]: started with pid \[(\d+)\]"
            return set(map(int, re.findall(started, self.output)))

        (manager,) = until(lambda: pids("episode_manager"), "the manager")
        os.kill(manager, signal.SIGSTOP)
        try:
            until(lambda: not any(map(_is_loading, pids(r"\w+") - {manager})), "the other nodes")
        finally:
            os.kill(manager, signal.SIGCONT)
        return self.finish()

    def signal(self, node, number):
        """Send a signal to one of this launch's nodes. Return a function that starts it again."""
        pid = pid_of(node)
        proc = Path(f"/proc/{pid}")
        command = (proc / "cmdline").read_text().split("\0")[:-1]
        env = dict(e.split("=", 1) for e in (proc / "environ").read_text().split("\0") if "=" in e)
        os.kill(pid, number)

        def revive():
            if number == signal.SIGSTOP:
                return os.kill(pid, signal.SIGCONT)
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            return self._revived.append(subprocess.Popen(command, env=env, **quiet))

        return revive

    def _read(self):
        with suppress(OSError):
            while not self._hung_up:
                if select.select([self.terminal], [], [], 0.01)[0]:
                    printed = os.read(self.terminal, 4096)
                    self._unanswered += printed.count(QUESTION)
                    self._output += printed.replace(QUESTION, b"")
                if self.answers and self._unanswered:
                    self._unanswered -= 1
                    self.type("\x1b[24;1R")


def _is_loading(pid):
    """Whether a node has yet to reach our code, which at once takes SIGINT over from Python."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        young = time.time() - Path(f"/proc/{pid}").stat().st_ctime < 1
    except OSError:
        return False
    caught = int(re.search(r"SigCgt:\s*(\w+)", status)[1], 16)
    # A node that runs catches both. Python alone catches SIGINT, and at its start neither.
    return not caught >> (signal.SIGHUP - 1) & 1 and (caught >> (signal.SIGINT - 1) & 1 or young)


class Watcher:
    """The loop as any other node would see it, with the operator's topics."""

    def __init__(self):
        self.loop = self.status = None
        self._subscribers = [
            listen("/understudy/loop", LoopState, lambda state: setattr(self, "loop", state)),
            listen("/understudy/status", ExecutorStatus, lambda s: setattr(self, "status", s)),
        ]
        self._commands = Publisher("/understudy/command", String, latch=False)
        self._keys = Publisher("/understudy/teleop/key", String, latch=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for subscriber in self._subscribers:
            subscriber.unregister()

    def command(self, word):
        await_link("/understudy/command", "executor", "episode_manager")
        self._commands.send(String(word))

    def key(self, key):
        await_link("/understudy/teleop/key", "teleop")
        self._keys.send(String(key))

    def phase(self, phase, step=None, driver=None):
        """Wait for a phase, and return the loop's state in it."""

        def reached():
            state = self.loop
            found = state and state.phase == phase and step in (None, state.id.step)
            return found and driver in (None, state.driver) and state

        return until(reached, lambda: f"{phase} {step}; the loop is {self.loop}, {self.status}")

    def acting(self, step):
        """Wait for the action of this step or a later one, since any one may pass unseen."""

        def reached():
            state = self.loop
            return state and state.phase == "act" and state.id.step >= step

        until(reached, lambda: f"step {step}; the loop is {self.loop}, {self.status}")

    def arm(self):
        """Arm the robot as soon as nothing stands in the way."""

        def armed():
            status = self.status
            if status and status.stop and not status.blocker:
                self.command("arm")
                time.sleep(0.1)
            return status and not status.stop

        until(armed, lambda: f"arming: {self.status}")

    def stopped(self):
        """Wait for a stop, and return its reason."""
        return until(lambda: self.status and self.status.stop, "a stop")


def forget_launch():
    """Clear what a finished launch leaves on a master that outlives it."""
    for name in ("/understudy", "/understudy_replay", "/use_sim_time"):
        if rospy.has_param(name):
            rospy.delete_param(name)
