"""Training on a GPU. test_networks.py runs these where there is one."""

from dataclasses import replace

import pytest
import torch

from support.blocks import write_block_episodes
from support.episodes import write_driving
from support.training import Interrupter, Listener
from understudy.errors import UnderstudyError
from understudy.policies.model import load_model
from understudy.training.examples import Demonstrations
from understudy.training.learner import Job
from understudy.training.networks import trainer
from understudy.training.networks.learners import Resnet18

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no GPU")
OPTIONS = {"size": "48x64", "from_scratch": True, "epochs": 5}


class Eager(Resnet18):
    def recipe(self, settings):
        return replace(super().recipe(settings), cuda_graph=False)


@pytest.fixture(params=["named steps", "continuous"])
def job(request, tmp_path):
    folder = tmp_path / "episodes"
    if request.param == "continuous":
        write_driving(folder, "drive", count=700)
    else:
        write_block_episodes(folder, 10, repeats=8)
    return Job(Demonstrations.find([folder], Listener()), tmp_path / "model.onnx", Listener())


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
def test_graphs_and_a_resume_change_no_bit_of_the_model(job, monkeypatch, precision):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda it: replays.append(replay(it)))
    monkeypatch.setattr(trainer, "precision", lambda _: precision)
    eager = load_model(Eager(**OPTIONS).train(replace(job, out=job.out.with_name("eager.onnx"))))
    assert not replays
    with pytest.raises(KeyboardInterrupt):
        Resnet18(**OPTIONS).train(replace(job, reporter=Interrupter()))
    graphed = load_model(Resnet18(**OPTIONS).train(job))
    curves = graphed.card.training.curves
    assert replays and curves == eager.card.training.curves and graphed.hash == eager.hash
    assert curves[-1].training_loss < curves[0].training_loss / 2


def test_a_full_gpu_is_named_and_the_cpu_can_finish_the_run(job, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        Resnet18(**OPTIONS).train(replace(job, reporter=Interrupter()))
    with monkeypatch.context() as patch, pytest.raises(UnderstudyError) as caught:
        patch.setattr(trainer, "as_tensor", lambda _: torch.empty(2**42, device="cuda"))
        Resnet18(**OPTIONS).train(job)
    assert "out of memory. To go on with the CPU" in str(caught.value)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert len(load_model(Resnet18(**OPTIONS).train(job)).card.training.curves) == 5
    assert any("on CPU" in line for line in job.reporter.lines)
