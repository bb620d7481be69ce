"""Finding the whole steps of an unfinished or damaged episode.

They stay as the bytes that were recorded, so an episode keeps its format and needs no plug-in.
"""

from __future__ import annotations

from typing import BinaryIO, Iterator

from understudy.datasets import layout
from understudy.datasets.bag_format import MAGIC, ContentError, Message, starts_as_bag
from understudy.datasets.bag_reader import BagReader, FramingError
from understudy.datasets.layout import Closing, Digest, PackedStep
from understudy.datasets.message_types import VersionError
from understudy.episode import EpisodeHeader, EpisodeResult


class Salvage:
    """What survives of an episode. Raises ContentError if the file must be left as it is."""

    def __init__(self, file: BinaryIO) -> None:
        self.header: EpisodeHeader | None = None
        self.opening: Message | None = None
        """The header's message."""
        self.result: EpisodeResult | None = None
        """Known once `steps` is exhausted, as is `damaged_steps`."""
        self.damaged_steps = 0
        self._damage_seen = False
        if not starts_as_bag(file.read(len(MAGIC))):
            raise ContentError("not a ROS 1 bag")
        self._messages = self._scan(BagReader(file))
        first = next(self._messages, None)
        if first is None:
            return
        if first.topic != layout.HEADER:
            if first.topic.startswith("/episode/"):
                raise ContentError("its header is lost; restore a backup")
            raise ContentError("not an episode; `rosbag reindex` mends other bags")
        try:
            self.header, self._format = layout.read_header(first)
        except ContentError as error:
            if isinstance(error, VersionError) or next(self._messages, None):
                raise
        else:
            self.opening = _retyped(first)

    def steps(self) -> Iterator[PackedStep]:
        """Yield every step whose record and messages are whole."""
        if self.opening is None:
            return
        digest = Digest(self.opening)
        waiting: dict[str, Message] = {}
        expected = unreadable = 0
        for message in self._messages:
            if message.topic == layout.ENDING:
                self._end(message, digest)
            elif message.topic != layout.STEP:
                waiting[message.topic] = message
            else:
                digest.add(message)
                sensors, waiting = waiting, {}
                try:
                    step = self._step(_retyped(message), sensors)
                except ContentError:
                    unreadable += 1
                else:
                    skipped = step.record.id.step - expected if self._damage_seen else 0
                    if skipped < 0:
                        continue  # A stretch of the file has been repeated.
                    lost = max(unreadable, skipped)
                    self.damaged_steps += lost
                    expected, unreadable = step.record.id.step + 1, 0
                    yield _unlinked(step) if lost else step
        self.damaged_steps += unreadable

    def _step(self, message: Message, waiting: dict[str, Message]) -> PackedStep:
        try:
            record = layout.read_record(message, self._format)
        except ContentError:
            self._damage_seen = True
            raise
        return PackedStep(record, layout.sensor_messages(record, waiting, self._format), message)

    def _scan(self, bag: BagReader) -> Iterator[Message]:
        """Yield the messages on both sides of any damage."""
        position: int | None = len(MAGIC)
        while position is not None:
            try:
                yield from bag.messages(position=position)
                return
            except FramingError:
                self._damage_seen = True
                position = bag.position_after_damage()

    def _end(self, message: Message, digest: Digest) -> None:
        try:
            closing = Closing.parse(message, self._format)
        except ContentError:
            return
        # From format 2 on, each record that was kept has passed a checksum of its own.
        unexplained = self._format == 1 and not self._damage_seen
        if unexplained and closing != digest.closing(closing.ending):
            raise ContentError("a record was altered, and nothing shows which; restore a backup")
        self.result = closing.ending


def _retyped(document: Message) -> Message:
    """Give a document its type afresh, since no checksum covers that."""
    return document._replace(type=layout.document_type())


def _unlinked(step: PackedStep) -> PackedStep:
    """After a hole, "change since the last step" must not be measured across it."""
    record = step.record.model_copy(update={"previous_action": ""})
    return PackedStep(record, step.sensors, record.on(layout.STEP))
