"""The processes that train one network: those that `torchrun` started, or this one alone."""

from __future__ import annotations

import os
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Iterable, Iterator, TypeVar

import numpy as np
import torch
from torch import distributed

from understudy.errors import UnderstudyError

PATIENCE = timedelta(hours=12)
"""The others wait while the first decodes. If it fails, `torchrun` ends them at once."""

T = TypeVar("T")


def _device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    index, count = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if index >= count:
        raise UnderstudyError(f"--nproc-per-node is more than this machine's {count} GPU(s)")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


@dataclass(frozen=True)
class Team:
    """This process's place. The one of rank 0 leads: it alone writes and prints."""

    rank: int = 0
    size: int = 1
    device: torch.device = field(default_factory=_device)

    @property
    def leads(self) -> bool:
        """Whether this is the process that writes and prints."""
        return self.rank == 0

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """Have the others begin a block only when the leader has ended it."""
        if not self.leads:
            self.total(np.zeros(1))
        yield
        if self.leads:
            self.total(np.zeros(1))

    def share(self, net: torch.nn.Module) -> torch.nn.Module:
        """Return the network in a form whose gradients are averaged over the team."""
        if self.size == 1:
            return net
        return torch.nn.parallel.DistributedDataParallel(net)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of every process's values, once all have given theirs."""
        if self.size == 1:
            return values
        tensor = torch.tensor(values, device=self.device)
        distributed.all_reduce(tensor)
        return tensor.cpu().numpy()

    def follow(self, tensors: Iterable[torch.Tensor]) -> None:
        """Give these tensors the leader's values."""
        for tensor in tensors if self.size > 1 else ():
            distributed.broadcast(tensor, 0)


class Silence:
    """The reporter of those who do not lead."""

    def say(self, line: str) -> None:
        """Show nothing."""

    def track(self, items: Iterable[T], total: int, description: str) -> Iterator[T]:
        """Yield `items`."""
        return iter(items)


@contextmanager
def join() -> Iterator[Team]:
    """Meet the other processes, if there are any, and part from them at the end."""
    if not distributed.is_torchelastic_launched():
        yield Team()
        return
    device = _device()
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
