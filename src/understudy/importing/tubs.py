"""Donkeycar's tubs, presented as the topics that a car would have had.

manifest.json has five lines of JSON, the last of which lists the catalogs and the deleted records.
A catalog has a line of JSON for each record, which names a picture in images/.
"""

from __future__ import annotations

import hashlib
import struct
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Container, Iterator, NamedTuple

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from understudy.config.section import describe
from understudy.errors import UnderstudyError
from understudy.importing import convert
from understudy.importing.source import Record, Source, Timeline
from understudy.messages import CompressedImage, header

MANIFEST, OLD_MANIFEST = "manifest.json", "meta.json"
CAMERA, DRIVE = "/camera/image_raw/compressed", "/drive"
TYPES = {DRIVE: "ackermann_msgs/AckermannDriveStamped", CAMERA: "sensor_msgs/CompressedImage"}
COMMAND = struct.Struct("<2d")
STAMP = struct.Struct("<d")
"""What a record's bytes begin with. The rest is a picture, or a `COMMAND`."""


class Catalogs(BaseModel):
    """The manifest's last line."""

    paths: list[str]
    current_index: int
    deleted_indexes: list[int] = []


class Place(BaseModel):
    """What a catalog says of every record."""

    index: int = Field(alias="_index")
    milliseconds: int = Field(alias="_timestamp_ms", ge=0, lt=2**31 * 1000)
    session: Any = Field(default="", alias="_session_id")


class Driving(BaseModel):
    """What a record needs to be a label."""

    image: str = Field(alias="cam/image_array", pattern=r"^[^/\x00]{1,200}$")
    throttle: float = Field(alias="user/throttle", allow_inf_nan=False)
    right: float = Field(
        validation_alias=AliasChoices("user/angle", "user/steering"), allow_inf_nan=False
    )
    mode: str = Field(default="user", alias="user/mode")


class Entry(NamedTuple):
    """A record that is a label."""

    time: float
    image: str
    throttle: float
    left: float


class Session(Source):
    """The records of one start of the car. Later ones are appended to the same tub."""

    def __init__(self, tub: Path, name: str, entries: list[Entry], identity: str) -> None:
        arrivals = ((topic, entry.time) for entry in entries for topic in TYPES)
        super().__init__(tub, Timeline(arrivals), TYPES)
        self.name, self._entries, self.identity = name, entries, identity

    def __str__(self) -> str:
        return f"{self.path} (session {self.name})" if self.name else str(self.path)

    def records(self, topics: Container[str]) -> Iterator[Record]:
        shift = 0.0
        for row, entry in enumerate(self._entries):
            shift = self.timeline.shifts.get(row * len(TYPES), shift)
            stamp, arrival = STAMP.pack(entry.time), entry.time + shift
            if DRIVE in topics:
                yield Record(self, DRIVE, arrival, stamp + COMMAND.pack(entry.throttle, entry.left))
            if CAMERA in topics:
                picture = (self.path / "images" / entry.image).read_bytes()
                yield Record(self, CAMERA, arrival, stamp + picture)

    def decode(self, record: Record) -> Any:
        stamped = header(STAMP.unpack_from(record.raw)[0], "camera")
        if record.topic == CAMERA:
            data = np.frombuffer(record.raw, np.uint8, offset=STAMP.size)
            return CompressedImage(stamped, "jpeg", data)
        throttle, left = COMMAND.unpack_from(record.raw, STAMP.size)
        drive = convert.message_class("ackermann_msgs/AckermannDrive")(left, 0, throttle, 0, 0)
        return convert.message_class(TYPES[DRIVE])(stamped, drive)


def is_tub(folder: Path) -> bool:
    """Whether a folder is a tub, of either version."""
    if (folder / OLD_MANIFEST).is_file() and any(folder.glob("record_*.json")):
        return True
    return any(folder.glob("catalog_*.catalog"))


def open_tub(tub: Path) -> list[Session]:
    """Return the sessions in which a person drove."""
    catalogs = _catalogs(tub)
    deleted = set(catalogs.deleted_indexes)
    entries: dict[str, list[Entry]] = defaultdict(list)
    hashes: dict[str, Any] = defaultdict(hashlib.sha256)
    left_out: Counter[str] = Counter()
    found = 0
    for name in dict.fromkeys(catalogs.paths):
        for place, line in _current(tub, name, catalogs.current_index, left_out):
            found += 1
            # Deleted records count too, so that a session is known again after more are deleted.
            hashes[str(place.session)].update(line)
            try:
                driving = Driving.model_validate_json(line)
            except ValidationError:
                left_out["without a picture or a command"] += 1
                continue
            if place.index in deleted:
                left_out["deleted"] += 1
            elif driving.mode != "user":
                left_out["driven by the autopilot"] += 1
            elif not (tub / "images" / driving.image).is_file():
                left_out["whose picture is missing"] += 1
            else:
                time, left = place.milliseconds / 1000, 0.0 - driving.right
                entries[str(place.session)].append(
                    Entry(time, driving.image, driving.throttle, left)
                )
    left_out["missing from their catalog"] = max(
        catalogs.current_index - found - left_out["damaged"], 0
    )
    account = ", ".join(f"{count} {cause}" for cause, count in left_out.items() if count)
    if not entries:
        raise UnderstudyError(
            f"{tub}: no record of a person's driving ({account or 'it is empty'})"
        )
    sessions = [
        Session(tub, name if len(hashes) > 1 else "", own, hashes[name].hexdigest())
        for name, own in entries.items()
    ]
    if account:
        sessions[0].notes.append(f"Records of the tub that are left out: {account}")
    return sessions


def _catalogs(tub: Path) -> Catalogs:
    manifest = tub / MANIFEST
    if not manifest.is_file():
        if (tub / OLD_MANIFEST).is_file():
            raise UnderstudyError(
                f"{tub}: a tub from before Donkeycar 4; its convert_to_tub_v2.py updates it"
            )
        raise UnderstudyError(f"{tub}: no {MANIFEST}, which tells its records from leftovers")
    lines = _lines(manifest)
    try:
        return Catalogs.model_validate_json(lines[4] if len(lines) > 4 else "")
    except ValidationError as error:
        raise UnderstudyError(f"{manifest}: line 5 is damaged ({describe(error)})") from None


def _current(tub: Path, name: str, end: int, left_out: Counter[str]) -> list[tuple[Place, bytes]]:
    """Return a catalog's records, but for those of an earlier recording in the same folder.

    Donkeycar appends to a catalog that it finds there, and overwrites the pictures.
    """
    if not (name.isprintable() and "/" not in name and len(name) < 200 and (tub / name).is_file()):
        raise UnderstudyError(f"{tub}: {MANIFEST} lists the catalog {name!r:.80}, which is missing")
    kept: list[tuple[Place, bytes]] = []
    damaged = 0
    for line in _lines(tub / name):
        try:
            place = Place.model_validate_json(line)
        except ValidationError:
            left_out["damaged"] += 1
            damaged += 1
            continue
        if kept and kept[-1][0].index >= place.index:
            # The later recording may have begun with the lines that cannot be read.
            while kept and kept[-1][0].index >= place.index - damaged:
                kept.pop()
                left_out["left over from an earlier recording"] += 1
        kept.append((place, line))
        damaged = 0
    current = [each for each in kept if each[0].index < end]
    left_out["left over from an earlier recording"] += len(kept) - len(current)
    return current


def _lines(path: Path) -> list[bytes]:
    lines = path.read_text("utf-8-sig", errors="replace").split("\n")
    return [line.strip().encode() for line in lines if line.strip()]
