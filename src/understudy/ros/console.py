"""The operator's terminal and window."""

from __future__ import annotations

import math
import os
import re
import select
import sys
import termios
import threading
import time
import tty
from contextlib import suppress
from typing import Any, Callable

import cv2
import numpy as np

from understudy.config.commands import COMMANDS
from understudy.ros import launcher

POLL = 0.05
"""Seconds between checks that the launch has the terminal."""
SPECIAL_KEY = re.compile(r"\x1b(\[\[?[\d;]*[A-JL-Za-jl-z~]|O?[^ kK\x1b])?")
"""What an arrow, a function key or Alt sends: an escape and letters, but never a stop key."""
UNFINISHED = re.compile(r"\x1b\[[\d;]*$")
QUESTION, REPLY = b"\x1b[6n", re.compile(r"\x1b\[\d+;\d+R")
"""Where is the cursor? Any terminal answers, and shows nothing of it."""
ASK_EVERY, ASK_AGAIN = 0.1, 2.0
"""Seconds from a reply to the next question, and until one that got no reply is repeated."""


class Terminal:
    """Single keys from standard input, which is all that a node under roslaunch or SSH has."""

    def __init__(self) -> None:
        self.lost = False
        """Whether the terminal has closed, as with an SSH connection, or gone back to the shell."""
        self.hung = False
        """Whether a terminal that used to reply has ceased to, as when an SSH connection stalls."""
        self._replied = -math.inf
        self._asked: float | None = None
        self._is_terminal = os.isatty(0)
        self._reader: threading.Thread | None = None
        self._closing = False
        self._found: list[Any] = []
        self._ours: list[Any] = []
        if self._is_terminal and launcher.in_foreground():
            self._take()

    @property
    def present(self) -> bool:
        """Whether there is a terminal to type at."""
        return self._is_terminal and not self.lost

    def listen(self, on_keys: Callable[[str], None], timeout: float) -> None:
        """Pass on what is typed, from a thread of its own so that nothing can delay a stop.

        A terminal that takes over `timeout` seconds to reply has hung.
        """
        if self.present:
            self._reader = threading.Thread(target=self._read, args=(on_keys, timeout), daemon=True)
            self._reader.start()

    def say(self, text: str) -> None:
        """Print a line, unless the terminal is gone."""
        with suppress(OSError):
            print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        """Leave the terminal as it was found, unless the shell has already set it up anew."""
        self._closing = True
        if self._reader:  # It takes in the last reply, which would otherwise land in the shell.
            self._reader.join(4 * POLL)
        with suppress(termios.error):
            if self._ours and termios.tcgetattr(0) == self._ours:
                # Unread keys are dropped only if they were meant for us.
                when = termios.TCSAFLUSH if launcher.in_foreground() else termios.TCSANOW
                termios.tcsetattr(0, when, self._found)

    def _take(self) -> None:
        self._found = termios.tcgetattr(0)
        tty.setcbreak(0)  # Also drops whatever was typed ahead.
        # Ctrl-Z would suspend only roslaunch. Ctrl-S would block every node that prints.
        mode = termios.tcgetattr(0)
        mode[tty.CC][termios.VSUSP] = b"\0"
        mode[tty.IFLAG] &= ~termios.IXON
        termios.tcsetattr(0, termios.TCSANOW, mode)
        self._ours = termios.tcgetattr(0)

    def _read(self, on_keys: Callable[[str], None], timeout: float) -> None:
        with suppress(OSError, termios.error):
            while not self._ours:  # Started in the background.
                time.sleep(POLL)
                if launcher.in_foreground():
                    self._take()
            unfinished = ""
            while not (self._closing and self._asked is None):
                # Never blocked in a read, which would take the first key meant for the shell.
                waiting = select.select([0], [], [], POLL)[0]
                if not launcher.in_foreground():
                    break
                if waiting:
                    if not (typed := os.read(0, 256)):
                        break
                    text = unfinished + typed.decode(errors="ignore")
                    unfinished = "".join(UNFINISHED.findall(text))
                    self._pass_on(UNFINISHED.sub("", text), on_keys)
                self._ask(timeout)
        self.lost = True

    def _pass_on(self, text: str, on_keys: Callable[[str], None]) -> None:
        keys = SPECIAL_KEY.sub("", text)
        # Keys that were typed into a hung terminal arrive late, and must set nothing going.
        on_keys("".join(key for key in keys if not self.hung or key in COMMANDS["estop"][0]))
        if REPLY.search(text):
            self._replied, self._asked, self.hung = time.monotonic(), None, False

    def _ask(self, timeout: float) -> None:
        now = time.monotonic()
        if self._asked is None:
            due = now - self._replied > ASK_EVERY
        elif math.isfinite(self._replied):
            self.hung |= now - self._asked > timeout
            due = now - self._asked > timeout + ASK_AGAIN
        else:
            due = False  # A program's pseudo-terminal never replies, and is asked only once.
        if due and not self._closing:
            self._asked = now
            # Standard output may be a pipe, and a hung terminal must not block this thread.
            with suppress(OSError):
                if select.select([], [0], [], 0)[1]:
                    os.write(0, QUESTION)


class Window:
    """Shows the step's picture, and takes the same keys as the terminal."""

    def __init__(self, on_key: Callable[[str], None]) -> None:
        import tkinter

        self._tk = tkinter
        self._root = tkinter.Tk(className="understudy")
        self._root.title("Understudy")
        self._root.protocol("WM_DELETE_WINDOW", self._root.iconify)
        self._root.bind("<Key>", lambda event: on_key(event.char))
        self._picture = tkinter.Label(self._root, borderwidth=0)
        self._status = tkinter.Label(self._root, font=("Sans", 13), fg="white", pady=8)
        self._picture.pack()
        self._status.pack(fill="x")

    def show(self, rgb: np.ndarray) -> None:
        """Replace the picture."""
        ppm = cv2.imencode(".ppm", rgb[..., ::-1])[1].tobytes()
        self._image = self._tk.PhotoImage(data=ppm)  # Tk keeps no reference of its own.
        self._picture.configure(image=self._image)
        self._status.configure(wraplength=rgb.shape[1])

    def update(self, status: str, stopped: bool) -> None:
        """Set the line under the picture, and handle the window's events."""
        self._status.configure(text=status, bg="#a8271f" if stopped else "#1f6b3a")
        self._root.update()
