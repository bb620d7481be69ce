"""The processes that train one network: those that `torchrun` started, or this one alone."""

from __future__ import annotations

import os
import re
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Iterator, TypeVar

import torch
from torch import distributed

from understudy.errors import UnderstudyError

TIMEOUT = timedelta(hours=12)
"""The others wait while the first reads the episodes. If it fails, `torchrun` ends them at once."""

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place in the group. Only that of rank 0 writes."""

    device: torch.device
    rank: int = 0
    size: int = 1

    def gather(self, value: T) -> list[T]:
        """Return every process's value, once all have given theirs."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    @contextmanager
    def first_goes_first(self) -> Iterator[None]:
        """Have the others begin a block only when the process of rank 0 has ended it."""
        if self.rank:
            self.gather(None)
        yield
        if not self.rank:
            self.gather(None)


@contextmanager
def process_group() -> Iterator[ProcessGroup]:
    """Join the other processes, if there are any, and leave them at the end."""
    try:
        device = _device()
        if not distributed.is_torchelastic_launched():
            yield ProcessGroup(device)
            return
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=TIMEOUT)
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
    except (torch.OutOfMemoryError, torch.AcceleratorError) as error:
        cause = re.split(r"\. |\n", str(error))[0]
        raise UnderstudyError(
            f"the GPU failed: {cause}. To go on with the CPU, put CUDA_VISIBLE_DEVICES= before "
            "the same command"
        ) from None
    finally:
        if distributed.is_torchelastic_launched() and distributed.is_initialized():
            distributed.destroy_process_group()


def _device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    index, count = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if index >= count:
        raise UnderstudyError(f"--nproc-per-node is more than this machine's {count} GPU(s)")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)
