"""`understudy.save_model`: the user's own torch or scikit-learn model as a model file."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np

from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.policies.model import load_model
from understudy.policies.network import seal
from understudy.training.cards import card_for
from understudy.training.dataset import Dataset

CHECKED_STEPS = 100
"""On which the file's outputs are compared with the original's."""


def save_model(model: Any, dataset: Dataset, path: Path | str, overwrite: bool = False) -> Path:
    """Write a trained model as a file that evaluates and drives like those of `understudy train`.

    Args:
        model: A torch module that takes batches of `dataset`'s inputs and gives a logit for each
            action or a value for each axis; or a scikit-learn estimator or pipeline that was
            fitted on `dataset.flat()` and `dataset.labels`.
        dataset: What it was trained on. This gives the file its task, cameras and novelty score.
        path: The file to write, whose name ends in .onnx.
    """
    path = Path(path).expanduser()
    if not isinstance(dataset, Dataset):
        raise UnderstudyError("the data set must come from `load_dataset`, or from its `split`")
    if path.suffix != ".onnx":
        raise UnderstudyError(f"{path}: the name must end in .onnx")
    if path.exists() and not overwrite:
        raise UnderstudyError(f"{path} already exists; choose another name or pass overwrite=True")
    examples = dataset.examples
    samples = examples.take(np.unique(np.linspace(0, len(examples) - 1, CHECKED_STEPS, dtype=int)))

    # Neither library is imported unless the user's own program has done so.
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        from understudy.training.own_torch import torch_graph

        kind, graph = "torch", torch_graph(model, samples, examples.action_space)
    elif "sklearn" in sys.modules and isinstance(model, sys.modules["sklearn"].base.BaseEstimator):
        from understudy.training.own_sklearn import sklearn_graph

        kind, graph = "scikit-learn", sklearn_graph(model, samples, examples.action_space)
    else:
        raise UnderstudyError(
            f"a {type(model).__name__} is neither a torch module nor a scikit-learn estimator; "
            "any other code can drive as an understudy.Policy"
        )
    with atomic(path) as scratch:
        scratch.write_bytes(seal(graph, card_for(kind, examples)))
        try:
            load_model(scratch).policy()  # What a robot would refuse is never written.
        except UnderstudyError as error:
            raise UnderstudyError(str(error).replace(str(scratch), str(path))) from None
    return path
