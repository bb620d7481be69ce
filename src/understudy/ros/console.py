"""The operator's terminal and window."""

from __future__ import annotations

import os
import re
import sys
import termios
import threading
import tty
from contextlib import suppress
from typing import Callable

import cv2
import numpy as np

SPECIAL_KEY = re.compile(r"\x1b(\[\[?[\d;]*[A-Za-z~]|O?[^ k\x1b])?")
"""What an arrow, a function key or Alt sends: an escape and letters, but never a stop key."""


class Terminal:
    """Single keys from standard input, which is all that a node under roslaunch or SSH has."""

    def __init__(self) -> None:
        self.lost = False
        """Whether the terminal has gone away, as when an SSH connection closes."""
        self._saved = termios.tcgetattr(0) if os.isatty(0) else None
        if self._saved:
            tty.setcbreak(0)  # Also drops whatever was typed ahead.
            # Ctrl-Z would suspend only roslaunch, and leave what is typed at the shell to drive
            # the robot. Ctrl-S would block every node that prints.
            mode = termios.tcgetattr(0)
            mode[tty.CC][termios.VSUSP] = b"\0"
            mode[tty.IFLAG] &= ~termios.IXON
            termios.tcsetattr(0, termios.TCSANOW, mode)

    @property
    def present(self) -> bool:
        """Whether there is a terminal to type at."""
        return self._saved is not None and not self.lost

    def listen(self, on_keys: Callable[[str], None]) -> None:
        """Pass on what is typed, from a thread of its own so that nothing can delay a stop."""

        def read() -> None:
            with suppress(OSError):
                while typed := os.read(0, 256):
                    on_keys(SPECIAL_KEY.sub("", typed.decode(errors="ignore")))
            self.lost = True

        if self.present:
            threading.Thread(target=read, daemon=True).start()

    def say(self, text: str) -> None:
        """Print a line, unless the terminal is gone."""
        with suppress(OSError):
            print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        """Leave the terminal as it was found."""
        if self._saved:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSAFLUSH, self._saved)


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
