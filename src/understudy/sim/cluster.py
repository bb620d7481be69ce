"""Joining a Ray cluster."""

from __future__ import annotations

import logging
import socket
from contextlib import contextmanager
from typing import Any, Iterator

import joblib

from understudy.errors import UnderstudyError

WAVE = 8
"""Episodes for each of Ray's workers at a time, since its back end returns them all at once."""
CONNECT_TIMEOUT = 10.0


def run_on_ray(address: str, jobs: int, calls: list[Any]) -> Iterator[Any]:
    """Yield the result of each of joblib's `calls`, from so many workers or one for each core."""
    with _cluster(address) as cores:
        jobs = min(jobs or cores, cores, len(calls))
        # Unless they claim a core each, Ray may put all the workers on one machine.
        with joblib.parallel_config("ray", ray_remote_args={"num_cpus": 1}):
            parallel = joblib.Parallel(jobs, batch_size=1)
        with parallel:
            for first in range(0, len(calls), WAVE * jobs):
                yield from parallel(calls[first : first + WAVE * jobs])


@contextmanager
def _cluster(address: str) -> Iterator[int]:
    """Join a Ray cluster, and yield how many cores it has."""
    _check_listening(address)
    import ray
    from ray.util.joblib import register_ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UnderstudyError(f"cannot join a Ray cluster at {address}: {cause}") from None
    try:
        register_ray()
        cores = int(ray.cluster_resources().get("CPU", 0))
        if not cores:
            raise UnderstudyError(f"the Ray cluster at {address} has no cores yet")
        yield cores
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise UnderstudyError(f"a worker of the Ray cluster at {address} failed: {cause}") from None
    finally:
        ray.shutdown()


def _check_listening(address: str) -> None:
    """Raise unless something listens at the address. Ray itself would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and int(port) < 2**16):
        raise UnderstudyError(f"--ray is the HOST:PORT of a running cluster, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT).close()
    except (OSError, UnicodeError) as error:
        raise UnderstudyError(f"cannot join a Ray cluster at {address}: {error}") from None
