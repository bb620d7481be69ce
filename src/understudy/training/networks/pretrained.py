"""Finding pretrained weights: in a folder, in Hugging Face's cache, or on its hub."""

from __future__ import annotations

from pathlib import Path

from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)

from understudy.errors import UnderstudyError
from understudy.training.examples import Reporter

WEIGHTS = "model.safetensors"
TIMEOUT = 5
"""Seconds to wait for the hub's first answer."""


def find_weights(source: str, reporter: Reporter) -> Path:
    """Return the weights in a folder, or else those of the Hugging Face model of that name."""
    path = Path(source).expanduser()
    if path.exists():
        return path / WEIGHTS if path.is_dir() else path
    try:
        if isinstance(cached := try_to_load_from_cache(source, WEIGHTS), str):
            return Path(cached)
        # Asked once, since a download retries for half a minute on a robot that is offline.
        get_hf_file_metadata(hf_hub_url(source, WEIGHTS), timeout=TIMEOUT)
        reporter.say(f"Downloading the weights {source}, which are kept for later trainings")
        return Path(hf_hub_download(source, WEIGHTS))
    except Exception as error:  # The hub's errors come from several libraries.
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise UnderstudyError(
            f"cannot get the weights {source}: no such folder, and no {WEIGHTS} from the Hugging "
            f"Face hub ({cause}). Download that file elsewhere and pass --pretrained FOLDER, "
            "or do without by --from-scratch"
        ) from None
