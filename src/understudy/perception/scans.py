"""Point clouds from PCD files. Needs pypcd4, which the robot's own install leaves out."""

from __future__ import annotations

import struct
import warnings
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import ValidationError

from understudy.config.section import describe
from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.perception.buffers import MAX_PIXELS

if TYPE_CHECKING:
    from pypcd4 import MetaData

MAX_BYTES = 1_000_000_000
MAX_HEADER_BYTES = 65_536
MAX_VALUES = 4096
"""The most numbers in one point. PCL's longest descriptors have about 2,000."""


def read_scan(path: Path) -> np.ndarray:
    """Return a PCD file's points as N×3 float64, with any that are not finite still in place."""
    refuse_oversized(path, MAX_BYTES, "PCD file")
    header, start = _read_header(path)
    _check_header(header, path)
    try:
        records = _read_records(path, header, start)
    except (ValueError, KeyError, TypeError, RuntimeError, struct.error):
        raise UnderstudyError(f"{path}: the points are damaged or cut short") from None
    if len(records) != header.points:
        raise UnderstudyError(
            f"{path}: holds {len(records):,} points, not its header's {header.points:,}"
        )
    # Values past float32's range are no measurement, and would overflow the plane's sums.
    with np.errstate(over="ignore", invalid="ignore"):
        xyz = np.column_stack([records[axis] for axis in "xyz"]).astype(np.float64)
        return np.where(np.isfinite(xyz.astype(np.float32)), xyz, np.nan)


def _read_header(path: Path) -> tuple[MetaData, int]:
    """Return the header and its length in bytes."""
    from pypcd4 import MetaData

    with path.open("rb") as file:
        beginning = file.read(MAX_HEADER_BYTES)
    if not beginning:
        raise UnderstudyError(f"{path}: the file is empty")
    before, marker, after = beginning.partition(b"\nDATA")
    if not marker:
        raise UnderstudyError(f"{path}: not a PCD file")
    text = before + marker + after.partition(b"\n")[0]
    try:
        # Only a comment may hold more than ASCII, and any bytes are Latin-1.
        lines = [line.decode("latin-1").strip() for line in text.splitlines()]
        fields = next((line.split()[1:] for line in lines if line.startswith("FIELDS")), [])
        # COUNT is optional. A line of the file's own comes later, and replaces this one.
        return MetaData.parse_header(["COUNT" + " 1" * len(fields), *lines]), len(text) + 1
    except (ValueError, IndexError) as error:
        cause = describe(error) if isinstance(error, ValidationError) else error
        raise UnderstudyError(f"{path}: cannot read the PCD header: {cause}") from None


def _check_header(header: MetaData, path: Path) -> None:
    """Refuse what cannot be a scan before pypcd4, which allocates whatever a header claims."""
    if len({len(line) for line in (header.fields, header.size, header.type, header.count)}) > 1:
        raise UnderstudyError(f"{path}: FIELDS, SIZE, TYPE and COUNT differ in length")
    if not {(axis, 1) for axis in "xyz"} <= set(zip(header.fields, header.count)):
        raise UnderstudyError(f"{path}: needs fields x, y and z, and has {' '.join(header.fields)}")
    if header.points == 0:
        raise UnderstudyError(f"{path}: the cloud has no points")
    if header.points > MAX_PIXELS or sum(header.count) > MAX_VALUES or _size(header) > MAX_BYTES:
        raise UnderstudyError(
            f"{path}: {header.points:,} points of {sum(header.count):,} values are past the limit "
            f"of {MAX_PIXELS:,} points, {MAX_VALUES:,} values each and {MAX_BYTES / 1e6:g} MB"
        )


def _size(header: MetaData) -> int:
    """Return how many bytes the points take when unpacked."""
    return header.points * sum(size * count for size, count in zip(header.size, header.count))


def _read_records(path: Path, header: MetaData, start: int) -> np.ndarray:
    from pypcd4 import Encoding, PointCloud

    with path.open("rb") as file:
        file.seek(start)
        if header.data == Encoding.ASCII:
            # pypcd4 splits at each single space, and so refuses tabs and trailing spaces.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # of no rows, which the caller reports
                return np.loadtxt(file, header.build_dtype(), ndmin=1, max_rows=header.points + 1)
        if header.data != Encoding.BINARY:
            packed, unpacked = struct.unpack("<II", file.read(8))
            if packed > path.stat().st_size or unpacked != _size(header):
                raise ValueError("the compressed block does not match the header")
        file.seek(start)
        # pypcd4 reads the header again, so it is given the one that has been put in order.
        whole = BytesIO(header.compose_header().encode("ascii", "replace") + file.read())
    return PointCloud.from_fileobj(whole).pc_data  # type: ignore[arg-type]
