"""Writing what training made, long after the name for it was found to be free."""

from __future__ import annotations

import tempfile
from pathlib import Path

from understudy.datasets.disk import naming, unused
from understudy.files import sync
from understudy.training.examples import Reporter


def save(content: bytes, out: Path, overwrite: bool, reporter: Reporter) -> Path:
    """Write `out` in one step, or a numbered name if a file has taken it. Return the one used."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".training-", dir=out.parent) as folder:
        scratch = Path(folder, out.name)
        scratch.write_bytes(content)
        sync(scratch)
        with naming(out.parent):
            path = scratch.replace(out if overwrite else unused(out))
    sync(out.parent)
    if path != out:
        reporter.say(f"{out} appeared during training and is left alone; this one is {path}")
    return path
