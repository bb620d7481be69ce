"""Saving torch modules. test_python_page.py runs these in a process of their own."""

import numpy as np
import pytest
import torch
from torch import nn

import understudy
from support.episodes import make_steps, write_episode


class TwoInputs(nn.Module):
    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(nn.Conv2d(3, 2, 8, 8), nn.BatchNorm2d(2), nn.Flatten())
        self.head = nn.Sequential(nn.Dropout(), nn.Linear(32 + 34, 8))

    def forward(self, batch):
        return self.head(torch.cat([self.image(batch["colour"]), batch["terrain"]], dim=1))


@pytest.fixture
def data(tmp_path):
    write_episode(tmp_path / "day", steps=make_steps(size=(48, 64)))
    return understudy.load_dataset(tmp_path / "day", inputs=["terrain", "colour"], size=(32, 32))


def test_a_classifier_of_two_inputs_gives_the_same_scores_from_its_file(data, tmp_path):
    net = TwoInputs()
    model = understudy.load_model(understudy.save_model(net, data, tmp_path / "m.onnx"))
    assert net.training, "the user's module is left as it was"
    batch, labels = next(iter(torch.utils.data.DataLoader(data, batch_size=len(data))))
    assert labels.dtype == torch.int64
    scores = [
        model.decide({name: values[row] for name, values in data.inputs.items()}).scores
        for row in range(len(data))
    ]
    assert np.allclose(scores, net.eval()(batch).softmax(dim=1).detach(), atol=1e-5)


def test_a_module_that_does_not_fit_the_data_set_is_refused(data, tmp_path):
    narrow = TwoInputs()
    narrow.head = nn.Linear(66, 3)
    for net, cause in [(narrow, r"\(1, 3\), not \(1, 8\)"), (nn.Linear(3, 8), "take a batch")]:
        with pytest.raises(understudy.UnderstudyError, match=cause):
            understudy.save_model(net, data, tmp_path / "m.onnx")
    assert not (tmp_path / "m.onnx").exists()
