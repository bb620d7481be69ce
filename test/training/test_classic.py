import numpy as np
import pytest

from understudy.policies.network import Network
from understudy.training.classic import Bayes, Forest, Svm, as_graph


@pytest.mark.parametrize("classes", [(1, 4), (0, 2, 3, 5)])
@pytest.mark.parametrize("kind", [Forest, Svm, Bayes])
def test_the_stored_graph_chooses_as_scikit_learn_does_and_never_an_unseen_action(kind, classes):
    random = np.random.default_rng(0)
    labels = random.choice(classes, 120)
    values = random.normal(size=(120, 6)) + 2 * np.eye(6)[labels]
    model = kind().estimator(seed=2**32)
    if kind is Forest:
        model[-1].set_params(n_estimators=5)
    network = Network(as_graph(model.fit(values[:80], labels[:80]), 7, sizes=(2, 4)))
    assert network.declares([np.zeros(2), np.zeros(4)], 7)
    scores = np.array([network.scores(vector[:2], vector[2:]) for vector in values[80:]])
    assert scores.argmax(axis=1).tolist() == model.predict(values[80:]).tolist()
    assert scores.sum(axis=1) == pytest.approx(1, abs=1e-4) and scores.min() > -1e-6
    assert not np.delete(scores, classes, axis=1).any()
