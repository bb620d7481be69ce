"""Writing an episode so that every finished step survives a crash."""

from __future__ import annotations

import fcntl
import os
import shutil
import sys
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Iterator, Sequence

from rosbags.interfaces import Connection
from rosbags.rosbag1 import Writer

from understudy.datasets import layout
from understudy.datasets.disk import ACTIVE, BAG, explained, move, naming
from understudy.datasets.layout import ContentError, Digest, Message, Opening
from understudy.episode import EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.files import sync

MIN_FREE_BYTES = 200_000_000
SECOND = 10**9
TICK = 1_000
"""Nanoseconds between the messages of a step, so that every reader gives them in one order."""
LONGEST_PAUSE = 60.0


class EpisodeWriter:
    """Records one episode as `NAME.bag.active`, which `finish` renames to `NAME.bag`."""

    def __init__(self, folder: Path, header: EpisodeHeader, crash_safe: bool = True) -> None:
        self._crash_safe = crash_safe
        self._folder = Path(folder)
        self._finished = self._folder / f"{header.name}{BAG}"
        self.path = self._folder / f"{header.name}{ACTIVE}"
        """Where the episode is now."""
        if header.name[:1] in ("", ".") or "/" in header.name or not header.name.isprintable():
            raise UnderstudyError(f"{header.name!r} cannot be the name of an episode's file")
        for stream in header.settings.robot.streams:
            layout.stream_topics(stream)

        opening = Opening.of(format=layout.FORMAT, episode=asdict(header)).on(layout.HEADER)
        # The header waits for the first step's time: `rosbag play` would sleep through any gap.
        self._waiting = [opening]
        self._digest = Digest()
        self._digest.add(opening)
        self._clock = _BagClock()
        self._connections: dict[tuple[str, str], Connection] = {}
        self._shapes: dict[tuple[int, ...], Any] = {}
        self._held = ExitStack()
        with explained(f"cannot record in {self._folder}"):
            self._open()

    def append(self, step: Step) -> None:
        """Write a step, and return once it is on the disk."""
        try:
            sensors, record = layout.pack(step)
        except ContentError as error:
            raise UnderstudyError(f"{self.path}: step {step.snapshot.id.step}: {error}") from None
        with self._writing():
            self._clock.reach(step.snapshot.stamp)
            # Records have chunks of their own, so that reading them never loads an image.
            self._write(self._waiting, sensors, [record])
            self._digest.add(record)

    def finish(self, ending: EpisodeResult) -> Path:
        """Write the ending and the index, and return the finished bag's path."""
        closing = self._digest.closing(ending)
        with self._writing():
            self._write(self._waiting, [closing.on(layout.ENDING)])
            self._bag.close()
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
            self._bag = Writer(self.path)
            self._bag.chunk_threshold = sys.maxsize  # `_write` alone ends chunks, at any size
            self._bag.open()
            assert self._bag.bio
            self._file = held.enter_context(self._bag.bio)
            # A descriptor of its own, as the lock must outlast the bag's until the rename.
            fcntl.flock(held.enter_context(self.path.open("r+b")), fcntl.LOCK_EX)
            sync(self._folder)
            self._held = held.pop_all()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Stop for good if a write is cut short, since nothing after it could be read."""
        if self._file.closed:
            raise UnderstudyError(f"{self.path}: the episode is closed")
        try:
            yield
        except BaseException as error:
            self.abandon()
            if not isinstance(error, OSError):
                raise
            raise UnderstudyError(
                f"cannot record in {self._folder}: {error.strerror or error}; "
                "`understudy repair` on that folder recovers the finished steps"
            ) from None

    def _write(self, *chunks: Sequence[Message]) -> None:
        for messages in filter(None, chunks):
            for message in messages:
                self._bag.write(self._connection(message), self._clock.tick(), message.data)
            chunk = self._bag.chunks[-1]
            self._bag.write_chunk(chunk)
            # The bag's index needs only each chunk's message counts, which are all 1, so chunks
            # on the same topics share them. This keeps a long recording's memory flat.
            chunk.connections = self._shapes.setdefault(tuple(chunk.connections), chunk.connections)
        self._waiting = []
        if self._crash_safe:
            self._file.flush()
            os.fsync(self._file.fileno())

    def _connection(self, message: Message) -> Connection:
        key = (message.topic, message.type)
        if key not in self._connections:
            latching = 1 if message.topic == layout.HEADER else None
            self._connections[key] = self._bag.add_connection(
                *key, typestore=layout.TYPES, latching=latching
            )
        return self._connections[key]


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
