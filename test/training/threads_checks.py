"""test_networks.py runs these apart from MuJoCo."""

import time

import pytest
import torch

from understudy.training.networks import threads


@pytest.fixture
def four_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(usual)


def test_threads_follow_the_free_cores_and_are_given_back(four_threads, monkeypatch):
    clock, spare, counts = [0.0], [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(threads, "spare_seconds", lambda: spare[0])
    fitted = threads.Threads()
    with fitted:
        for free in (3.9, 0.3, 2.7, 16, 1.4):
            clock[0] += 1
            spare[0] += free
            fitted.fit()
            counts.append(torch.get_num_threads())
    assert counts == [4, 1, 3, 4, 1]
    assert torch.get_num_threads() == 4
    with fitted:
        assert torch.get_num_threads() == 1
