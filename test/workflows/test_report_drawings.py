"""The tree's layout and Grad-CAM."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.models import write_network
from support.networks import write_driver, write_spotter
from understudy.policies.tree import Leaf, Split, Tree
from understudy.workflows.report.diagram import MAX_DEPTH, MAX_TIPS, lay_out, subtree
from understudy.workflows.report.saliency import GradCam


def random_tree(seed, splits):
    random = np.random.default_rng(seed)
    nodes, tips = [None], [0]
    for _ in range(splits):
        below, above = len(nodes), len(nodes) + 1
        tip = tips.pop(random.integers(len(tips)))
        nodes[tip] = Split(feature="roll", threshold=0, below=below, above=above)
        nodes += [None, None]
        tips += [below, above]
    return Tree(nodes=[node or Leaf(counts=random.integers(1, 50, 3).tolist()) for node in nodes])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.integers(0, 200))
def test_the_drawn_tips_fit_the_page_and_account_for_every_leaf_and_step(seed, splits):
    tree = random_tree(seed, splits)
    boxes = lay_out(tree).values()
    assert all(len(subtree(tree, at).leaves) == box.leaves for at, box in lay_out(tree).items())
    tips = [box for box in boxes if not box.feature]
    assert sorted(tip.row for tip in tips) == list(range(len(tips)))
    assert len(tips) <= MAX_TIPS
    assert max(box.column for box in boxes) <= MAX_DEPTH
    assert len({(box.column, box.row) for box in boxes}) == len(boxes)
    assert sum(tip.leaves for tip in tips) == len(tree.leaves)
    assert sum(tip.steps for tip in tips) == sum(sum(leaf.counts) for leaf in tree.leaves)


@pytest.mark.parametrize("action", [0, 4])
def test_grad_cam_is_activation_times_gradient(tmp_path, action):
    random = np.random.default_rng(action)
    head, colours = random.normal(size=(6, 3, 4, 4)), random.integers(0, 256, (4, 4, 3), np.uint8)
    cam = GradCam.of(write_spotter(tmp_path / "net.onnx", head=head))
    gradient = head[action] - head.mean(axis=0)
    expected = np.einsum("ijk,kij->ij", colours / 255, gradient).clip(0)
    heat = cam.heat([colours.repeat(8, axis=0).repeat(8, axis=1)], action)
    np.testing.assert_allclose(heat, expected / expected.max(), atol=1e-3)
    assert not cam.heat([np.zeros((32, 32, 3), np.uint8)], action).any()


def test_a_network_with_no_feature_map_has_no_grad_cam(tmp_path):
    assert GradCam.of(write_network(tmp_path / "net.onnx")) is None


def test_a_regression_on_two_inputs_has_signed_evidence_in_its_image(tmp_path):
    cam = GradCam.of(write_driver(tmp_path / "net.onnx"))
    frame = np.zeros((32, 32, 3), np.uint8)
    frame[24:, :8], frame[:8, 24:] = 200, 100
    expected = np.zeros((4, 4))
    expected[3, 0], expected[0, 3] = 1, -0.5
    assert list(cam.trunks) == [1]
    np.testing.assert_allclose(cam.heat([np.ones(3), frame], 1, image=1), expected, atol=1e-3)
