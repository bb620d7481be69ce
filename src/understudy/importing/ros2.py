"""A ROS 2 bag's storage files.

They hold all that is needed, so metadata.yaml is never read. A recorder that was killed leaves
none, and its layout changes with every release.
"""

from __future__ import annotations

import sqlite3
import struct
import tempfile
from abc import abstractmethod
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Container, Iterator

import zstandard
from mcap import records as mcap
from mcap.exceptions import EndOfFile
from mcap.stream_reader import StreamReader

from understudy.errors import UnderstudyError
from understudy.importing import convert
from understudy.importing.source import Record, Source, Timeline, cause_of

PACKED = ".zstd"
SUFFIXES = (".db3", ".mcap", f".db3{PACKED}", f".mcap{PACKED}")


def open_storage(path: Path) -> Source:
    """Open a file whose name ends in one of `SUFFIXES`."""
    return Sqlite(path) if path.name.lower().endswith(SUFFIXES[::2]) else Mcap(path)


class _Storage(Source):
    def __init__(self, path: Path) -> None:
        self.path, self._cut_short = path, False
        self._types: dict[str, str] = {}
        self._definitions: dict[str, str] = {}
        with self._unpacked() as file:
            timeline = Timeline((topic, time / 1e9) for topic, time, _ in self._messages(file, ()))
        super().__init__(path, timeline, self._types)
        if self._cut_short:
            self.notes.append(f"{path} was cut short, and was read as far as it goes")

    @abstractmethod
    def _messages(self, file: Path, topics: Container[str]) -> Iterator[tuple[str, int, bytes]]:
        """Yield every message's topic and nanoseconds in the order of the file, noting the types.

        The bytes may be empty for other topics than these.
        """

    def records(self, topics: Container[str]) -> Iterator[Record]:
        shift = 0.0
        with self._unpacked() as file:
            for place, (topic, time, raw) in enumerate(self._messages(file, topics)):
                shift = self.timeline.shifts.get(place, shift)
                if topic in topics:
                    if raw.startswith(zstandard.FRAME_HEADER):
                        raw = zstandard.ZstdDecompressor().decompressobj().decompress(raw)
                    yield Record(self, topic, time / 1e9 + shift, raw)

    def decode(self, record: Record) -> Any:
        name = self.topics[record.topic].type
        if name not in self._definitions and not convert.is_known(name):
            raise UnderstudyError(
                f"{self.path} does not define {name}, the type of {record.topic}; "
                "`ros2 bag convert` to MCAP, where that type is installed, adds the definition"
            )
        return convert.from_ros2(record.raw, name, self._definitions.get(name, ""))

    @contextmanager
    def _unpacked(self) -> Iterator[Path]:
        try:
            with ExitStack() as stack:
                file = self.path
                if file.suffix.lower() == PACKED:
                    file = Path(stack.enter_context(tempfile.TemporaryDirectory()), file.stem)
                    with self.path.open("rb") as packed, file.open("wb") as plain:
                        zstandard.ZstdDecompressor().copy_stream(packed, plain)
                yield file
        except OSError:
            raise
        except Exception as error:  # as in `Record.decode`
            raise UnderstudyError(f"{self.path}: not a readable bag ({cause_of(error)})") from None


class Sqlite(_Storage):
    """A .db3 file."""

    def _messages(self, file: Path, topics: Container[str]) -> Iterator[tuple[str, int, bytes]]:
        # A killed recorder's last messages are in the write-ahead log, which `immutable` ignores.
        mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{mode}", uri=True)) as database:
            ask, names = database.execute, {}
            for key, topic, name in ask("SELECT id, name, type FROM topics"):
                names[key], self._types[topic] = topic, convert.ros1_name(name)
            if ask("PRAGMA table_info(message_definitions)").fetchall():
                for name, text in ask(
                    "SELECT topic_type, encoded_message_definition FROM message_definitions "
                    "WHERE encoding = 'ros2msg'"
                ):
                    self._definitions[convert.ros1_name(name)] = text
            wanted = [key for key, topic in names.items() if topic in topics]
            data = f"CASE WHEN topic_id IN ({','.join('?' * len(wanted))}) THEN data ELSE x'' END"
            query = f"SELECT topic_id, timestamp, {data} FROM messages ORDER BY id"
            for key, time, raw in ask(query, wanted):
                yield names[key], time, raw


class Mcap(_Storage):
    """An .mcap file. It is read from the start, so it needs no index."""

    def _messages(self, file: Path, topics: Container[str]) -> Iterator[tuple[str, int, bytes]]:
        schemas = {0: ""}
        names: dict[int, str] = {}
        with file.open("rb") as stream:
            try:
                for each in StreamReader(stream, record_size_limit=None).records:
                    if isinstance(each, mcap.Message):
                        if stream.peek(1):  # Or else the file ends within this message.
                            yield names[each.channel_id], each.log_time, each.data
                    elif isinstance(each, mcap.Schema):
                        schemas[each.id] = name = convert.ros1_name(each.name)
                        if each.encoding == "ros2msg":
                            self._definitions[name] = each.data.decode()
                    elif isinstance(each, mcap.Channel):
                        names[each.id] = each.topic
                        is_ros2 = each.message_encoding == "cdr"
                        self._types[each.topic] = schemas[each.schema_id] if is_ros2 else ""
            except (EndOfFile, struct.error, zstandard.ZstdError, RuntimeError):
                if stream.peek(1) or not names:
                    raise
                self._cut_short = True
