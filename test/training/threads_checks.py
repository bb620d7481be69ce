"""test_networks.py runs these apart from MuJoCo."""

import os
import time
from types import SimpleNamespace

import joblib
import psutil
import pytest
import torch

from understudy.training.networks.threads import Threads


@pytest.fixture
def machine(monkeypatch):
    """Eight cores, of which torch would use four, and this process may use the first six."""
    state, usual = SimpleNamespace(seconds=0.0, idle=[0.0] * 8), torch.get_num_threads()
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(time, "monotonic", lambda: state.seconds)
    monkeypatch.setattr(time, "process_time", lambda: 0.0)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)))
    monkeypatch.setattr(
        psutil, "cpu_times", lambda percpu: [SimpleNamespace(idle=each) for each in state.idle]
    )
    torch.set_num_threads(4)
    yield state
    torch.set_num_threads(usual)


def counts(threads, machine, *free_cores):
    """Return the threads after each second in which so many of the allowed cores were free."""
    found = []
    with threads:
        for free in free_cores:
            machine.seconds += 1
            shares = [free / 6] * 6 + [1, 1]
            machine.idle = [idle + share for idle, share in zip(machine.idle, shares)]
            threads.fit()
            found.append(torch.get_num_threads())
    return found


def test_threads_follow_the_free_cores_that_the_process_may_use_and_are_given_back(machine):
    threads = Threads()
    assert counts(threads, machine, 3.9, 0.3, 2.7, 6, 1.4) == [4, 1, 3, 4, 1]
    assert torch.get_num_threads() == 4
    with threads:
        assert torch.get_num_threads() == 1


def test_threads_stay_within_a_containers_quota(machine, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    assert counts(Threads(), machine, 6) == [2]


def test_a_number_of_threads_that_the_user_gave_is_kept(machine, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert counts(Threads(), machine, 0.3, 6) == [4, 4]
