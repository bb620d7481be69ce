"""Writing an episode so that its finished steps survive a crash."""

from __future__ import annotations

import fcntl
import math
import os
import shutil
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Iterator, Sequence

from understudy.datasets import layout
from understudy.datasets.bag_format import SECOND, ContentError, Message
from understudy.datasets.bag_writer import BagWriter
from understudy.datasets.disk import ACTIVE, BAG, explained, move, naming
from understudy.datasets.layout import Digest, Opening
from understudy.datasets.review import identity_of
from understudy.episode import EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.files import sync

MIN_FREE_BYTES = 200_000_000
SYNC_PERIOD = 0.2
"""Seconds between syncs in a continuous task."""
SLOWEST_SYNC = 2.0
"""Seconds after which `append` waits for a sync, so that its caller notices a disk that hangs."""
BUFFER_BYTES = 2**18
TICK = 1_000
"""Nanoseconds between the messages of a step, so that every reader gives them in one order."""
LONGEST_PAUSE = 60.0


class EpisodeWriter:
    """Records one episode as `NAME.bag.active`, which `finish` renames to `NAME.bag`.

    If it is `crash_safe`, a step survives a kill once `append` returns. A named step is then on the
    disk too. In a continuous task a thread syncs the file, so that `append` need not wait.
    Otherwise nothing is sure to be on the disk before `finish`.

    `opening` is the header's message in the bag that is being copied, if one is.
    """

    def __init__(
        self,
        folder: Path,
        header: EpisodeHeader,
        crash_safe: bool = True,
        opening: Message | None = None,
    ) -> None:
        self._folder = Path(folder)
        self._finished = self._folder / f"{header.name}{BAG}"
        self.path = self._folder / f"{header.name}{ACTIVE}"
        """Where the episode is now."""
        if header.name[:1] in ("", ".") or "/" in header.name or not header.name.isprintable():
            raise UnderstudyError(f"{header.name!r} cannot be the name of an episode's file")
        for stream in header.settings.robot.streams:
            layout.stream_topics(stream)

        if opening is None:
            opening = Opening.of(format=layout.FORMAT, episode=asdict(header)).on(layout.HEADER)
        self.identity = identity_of(opening)
        # The header waits for the first step's time: `rosbag play` would sleep through any gap.
        self._waiting = [opening]
        self._digest = Digest(opening)
        self._clock = _BagClock()
        self._crash_safe = crash_safe
        self._syncer: _Syncer | None = None
        self._held = ExitStack()
        with explained(f"cannot record in {self._folder}"):
            self._open()
        if crash_safe and header.settings.task.action_space:
            self._syncer = _Syncer(self._file.fileno())
            self._held.callback(self._syncer.stop)

    def append(self, step: Step) -> None:
        """Write a step."""
        try:
            sensors, record = layout.pack(step)
        except ContentError as error:
            raise UnderstudyError(f"{self.path}: step {step.snapshot.id.step}: {error}") from None
        self.append_messages(step.snapshot.stamp, sensors, record)

    def append_messages(self, stamp: float, sensors: Sequence[Message], record: Message) -> None:
        """Write a step that is already serialised."""
        with self._writing():
            self._clock.reach(stamp)
            self._write(*sensors, record)
            self._digest.add(record)
            if self._crash_safe:
                self._file.flush()
                if self._syncer is None:
                    os.fsync(self._file.fileno())
                else:
                    self._syncer.wait_if_overdue()

    def finish(self, result: EpisodeResult) -> Path:
        """Write the ending and the index, and return the finished bag's path."""
        ending = self._digest.closing(result).on(layout.ENDING)
        with self._writing():
            self._write(ending)
            self._bag.write_index()
            self._file.flush()
            sync(self.path)
            move(self.path, self._finished)
            self.path = self._finished
        self.abandon()
        return self.path

    def abandon(self) -> None:
        """Close the file as it is, for `understudy repair`. Does nothing after `finish`."""
        with suppress(OSError):  # closing flushes, which fails again on a full disk
            self._held.close()

    def _open(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(self._folder).free
        if free < MIN_FREE_BYTES:
            raise UnderstudyError(
                f"cannot record in {self._folder}: only {free / 1e6:.0f} MB are free, "
                f"and an episode starts with at least {MIN_FREE_BYTES / 1e6:.0f} MB"
            )
        with naming(self._folder), ExitStack() as held:
            for path in (self._finished, self.path):
                if os.path.lexists(path):
                    raise UnderstudyError(f"{path} already exists, and is never overwritten")
            self._file = held.enter_context(self.path.open("xb", BUFFER_BYTES))
            fcntl.flock(self._file, fcntl.LOCK_EX)
            self._bag = BagWriter(self._file, latched=[layout.HEADER])
            sync(self._folder)
            self._held = held.pop_all()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Stop for good if a write fails, since the file's content is then unknown."""
        if self._file.closed:
            raise UnderstudyError(f"{self.path}: the episode is closed")
        try:
            if self._syncer and self._syncer.error:
                raise self._syncer.error
            yield
        except BaseException as error:
            self.abandon()
            if not isinstance(error, OSError):
                raise
            raise UnderstudyError(
                f"cannot record in {self._folder}: {error.strerror or error}; "
                "`understudy repair` on that folder recovers the finished steps"
            ) from None

    def _write(self, *messages: Message) -> None:
        for message in (*self._waiting, *messages):
            self._bag.write(message, self._clock.tick())
        self._waiting = []


class _Syncer:
    """A thread that syncs a file every SYNC_PERIOD, until it is stopped or the disk fails."""

    def __init__(self, descriptor: int) -> None:
        self.error: OSError | None = None
        self._stopped, self._syncing = threading.Event(), threading.Lock()
        self._began = math.inf
        self._thread = threading.Thread(target=self._run, args=[descriptor], daemon=True)
        self._thread.start()

    def wait_if_overdue(self) -> None:
        """Return at once, unless a sync has lasted SLOWEST_SYNC; then return when it ends."""
        if time.monotonic() - self._began > SLOWEST_SYNC:
            with self._syncing:
                pass

    def stop(self) -> None:
        """Return once the thread has let go of the file."""
        self._stopped.set()
        self._thread.join()

    def _run(self, descriptor: int) -> None:
        try:
            while not self._stopped.wait(SYNC_PERIOD):
                with self._syncing:
                    self._began = time.monotonic()
                    os.fsync(descriptor)
                    self._began = math.inf
        except OSError as error:
            self.error = error


class _BagClock:
    """Bag time in nanoseconds: ROS time, but never zero, backwards or long asleep."""

    def __init__(self) -> None:
        self._now = self._step_began = SECOND
        self._stamp: float | None = None

    def reach(self, stamp: float) -> None:
        """Move on to a step stamped with this ROS time."""
        if self._stamp is None:
            began = round(stamp * SECOND) if 1 < stamp < 2**31 else SECOND
        else:
            pause = stamp - self._stamp
            sensible = pause if 0 < pause <= LONGEST_PAUSE else 1.0
            began = max(self._step_began + round(sensible * SECOND), self._now)
        self._now = self._step_began = began
        self._stamp = stamp

    def tick(self) -> int:
        """Return the next message's time."""
        self._now += TICK
        return self._now - TICK
