"""Tubs as Donkeycar writes them."""

import json

import cv2
import numpy as np

START_MS = 1_700_000_000_000


def jpeg(number, size=(24, 32)):
    pixels = np.random.default_rng(number).integers(0, 255, (*size, 3), np.uint8)
    return cv2.imencode(".jpg", pixels)[1].tobytes()


def record(index, late_ms=0, **changes):
    """At 20 Hz. The angle tells the index: `angle(index)` to the right."""
    return {
        "_index": index,
        "_session_id": "23-11-14_0",
        "_timestamp_ms": START_MS + 50 * index + late_ms,
        "cam/image_array": f"{index}_cam_image_array_.jpg",
        "user/angle": angle(index),
        "user/mode": "user",
        "user/throttle": 0.5,
        **changes,
    }


def angle(index):
    return index / 128 - 0.25


def write_tub(folder, records, deleted=(), end=None):
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for each in records:
        (folder / "images" / each["cam/image_array"]).write_bytes(jpeg(each["_index"]))
    (folder / "catalog_0.catalog").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    catalogs = {
        "paths": ["catalog_0.catalog"],
        "current_index": end or records[-1]["_index"] + 1,
        "max_len": 1000,
        "deleted_indexes": list(deleted),
    }
    inputs = ["cam/image_array", "user/angle", "user/throttle", "user/mode"]
    lines = inputs, ["image_array", "float", "float", "str"], {}, {"created_at": 1.7e9}, catalogs
    (folder / "manifest.json").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return folder
