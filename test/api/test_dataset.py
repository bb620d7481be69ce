"""`load_dataset`, and `save_model` with scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

from support.episodes import make_steps, write_driving, write_episode
from understudy import UnderstudyError, load_dataset, load_model, open_episode, save_model
from understudy.perception.decode import colour

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driving")
    write_driving(folder, "a", count=200)
    write_driving(folder, "b", count=200, seed=1)
    write_driving(folder, "clone", count=5, seed=2, driver="policy")
    return folder


@pytest.fixture(scope="module")
def driving(folder):
    return load_dataset(folder, size=(32, 32))


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    actions = ["forward", "spin_left", "reverse"] * 6
    path = write_episode(
        tmp_path_factory.mktemp("steps"), steps=make_steps("run", actions, (48, 64))
    )
    return load_dataset(str(path))


def test_the_arrays_are_the_recorded_frames_and_commands(folder):
    data, recorded = (
        load_dataset(folder, size=(48, 64)),
        list(open_episode(folder / "b.bag").steps()),
    )
    assert (len(data), set(data.episodes)) == (400, {"a", "b"}), "a policy's actions are no labels"
    assert np.allclose(data.labels[200:], [step.label for step in recorded])
    assert data.stamps[200:].tolist() == [step.snapshot.stamp for step in recorded]
    frame = colour(recorded[-1].snapshot["colour"].message)
    image, label = data[-1]
    assert np.array_equal(data.inputs["front"][-1], frame)
    assert np.allclose(image * 255, frame.transpose(2, 0, 1)) and image.dtype == label.dtype == "f4"
    assert len(list(data)) == 400


def test_named_actions_are_numbered(steps):
    assert [steps.actions[label] for label in steps.labels[:2]] == ["forward", "spin_left"]
    assert steps[0][0].shape == (34,) and steps.flat().shape == (18, 34)


def test_a_split_keeps_a_second_between_its_parts_and_each_row_with_its_label(driving):
    training, held = driving.split(0.25, seed=1)
    assert 60 <= len(held) <= 140 and len(training) >= 150
    for name in "ab":
        apart = (
            training.steps[training.episodes == name][:, None] - held.steps[held.episodes == name]
        )
        assert (abs(apart) > 20).all()
    rows = held.steps + 200 * (held.episodes == "b")
    assert np.array_equal(held.inputs["front"], driving.inputs["front"][rows])
    assert np.array_equal(held.labels, driving.labels[rows])
    assert np.array_equal(pickle.loads(pickle.dumps(held))[3][0], driving[rows[3]][0])


def test_bad_arguments_are_refused_by_name(folder, driving):
    for call, cause in [
        (lambda: load_dataset(folder, inputs="frnot"), "Did you mean 'front'"),
        (lambda: load_dataset(folder, size=(4, 4)), "height"),
        (lambda: load_dataset(folder / "gone"), "no such folder"),
        (lambda: driving.split(20), "between 0 and 1"),
    ]:
        with pytest.raises(UnderstudyError, match=cause):
            call()


@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(Ridge(), {"alpha": [1e3, 1e5]}, cv=2),
        RandomForestRegressor(3, max_features=20, random_state=0),
        make_pipeline(
            StandardScaler(), MLPRegressor(hidden_layer_sizes=8, max_iter=3, random_state=0)
        ),
        make_pipeline(StandardScaler(), MultiOutputRegressor(SVR())),
    ],
    ids=["search", "forest", "mlp", "svr"],
)
def test_a_saved_regressor_predicts_as_it_did(driving, estimator, tmp_path):
    training, held = driving.split()
    estimator.fit(training.flat(), training.labels)
    model = load_model(save_model(estimator, training, tmp_path / "m.onnx"))
    outputs = [model.decide(frame).scores for frame in held.inputs["front"]]
    assert np.allclose(outputs, estimator.predict(held.flat()), atol=1e-3)
    card = model.card
    assert (list(card.cameras), list(card.novelty)) == (["colour"], ["front"])
    assert card.training.steps == len(training)


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(5, random_state=0),
        KNeighborsClassifier(1),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(StandardScaler(), SVC()),
        make_pipeline(StandardScaler(), RidgeClassifier()),
        LinearSVC(),
        make_pipeline(StandardScaler(), LinearSVC()),
    ],
    ids=["forest", "neighbours", "logistic", "svm", "ridge", "linear svm", "scaled linear svm"],
)
def test_a_saved_classifier_chooses_as_it_did(steps, estimator, tmp_path):
    estimator.fit(steps.flat(), steps.labels)
    model = load_model(save_model(estimator, steps, tmp_path / "m.onnx"))
    chosen = [model.decide(vector).action for vector in steps.inputs["terrain"]]
    assert chosen == [steps.actions[label] for label in estimator.predict(steps.flat())]


def test_a_model_that_would_drive_otherwise_than_it_predicts_is_not_saved(driving, steps, tmp_path):
    features, labels = driving.flat(), driving.labels
    doubled = Ridge(1e5).fit(features, labels)
    doubled.predict = lambda features: 2 * Ridge.predict(doubled, features)
    rooted = make_pipeline(FunctionTransformer(np.sqrt), Ridge()).fit(features, labels)
    names = np.array(steps.actions)[steps.labels]
    for model, data, cause in [
        (doubled, driving, "predicts otherwise"),
        (Ridge(), driving, "not fitted"),
        (Ridge().fit(features[:, :9], labels), driving, r"flat\(\)"),
        (Ridge(1e5).fit(features, labels[:, 1]), driving, "`labels`"),
        (Ridge().fit(steps.flat(), steps.labels), steps, "need a classifier"),
        (KNeighborsClassifier(1).fit(steps.flat(), names), steps, "`labels`"),
        (rooted, driving, "cannot convert"),
        (print, driving, "understudy.Policy"),
    ]:
        with pytest.raises(UnderstudyError, match=cause):
            save_model(model, data, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_a_file_is_replaced_only_on_request(steps, tmp_path):
    path, model = tmp_path / "m.onnx", KNeighborsClassifier(1).fit(steps.flat(), steps.labels)
    path.write_text("mine")
    with pytest.raises(UnderstudyError, match="overwrite=True"):
        save_model(model, steps, path)
    assert path.read_text() == "mine"
    assert load_model(save_model(model, steps, path, overwrite=True)).card.kind == "scikit-learn"
