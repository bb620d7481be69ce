"""Bringing the card of an earlier model format up to the present one."""

from __future__ import annotations

from typing import Any


def from_format_1(card: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one input, with its kind under `type`, and one novelty score."""
    options = dict(card["inputs"])
    name = encoder = options.pop("type", "terrain")
    if encoder == "image":
        name = options.pop("view")
        crop = options.pop("crop", None)
        if crop:
            encoder, options["crop"] = "overhead", crop
    elif encoder == "map":
        options.pop("size")  # The network itself declares it.
    novelty = card.get("novelty")
    return {
        **card,
        "inputs": {name: {"encoder": encoder, "options": options}},
        "novelty": {name: novelty} if novelty else {},
    }
