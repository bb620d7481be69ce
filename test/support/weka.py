"""Running Weka's J48, the reference for our C4.5."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import arff
import numpy as np

JAR = Path("/usr/share/java/weka.jar")
EXAMPLES = Path("/usr/share/doc/weka/examples")
BRANCH = re.compile(r"((?:\|   )*)x(\d+) (<=|>) (\S+?)(?:: c(\d+) \(([\d.]+).*)?")


@dataclass
class J48:
    """Nodes in depth-first order: ("split", column, threshold) or ("leaf", class, weight)."""

    nodes: list
    predictions: list
    seconds: float


def example(name):
    """Return the values, class numbers and number of declared classes of one of Weka's files."""
    data = arff.loads((EXAMPLES / f"{name}.arff").read_text(), encode_nominal=True)
    table = np.array(data["data"], float)
    return table[:, :-1], table[:, -1].astype(int), len(data["attributes"][-1][1])


def write_arff(path, values, labels, classes, weights=None):
    lines = ["@relation cases", *(f"@attribute x{i} numeric" for i in range(values.shape[1]))]
    lines += ["@attribute class {" + ",".join(f"c{i}" for i in range(classes)) + "}", "@data"]
    for index, (row, label) in enumerate(zip(values.tolist(), labels)):
        weight = "" if weights is None else f",{{{float(weights[index])!r}}}"
        lines.append(f"{','.join(map(repr, row))},c{label}{weight}")
    path.write_text("\n".join(lines) + "\n")


def run_j48(folder, values, labels, classes, weights=None, probes=None, flags=()):
    """Fit J48, and have it predict `probes` if there are any."""
    train, test, model = (folder / name for name in ("train.arff", "test.arff", "j48.model"))
    write_arff(train, values, labels, classes, weights)
    text = _java("-t", train, "-no-cv", "-d", model, *flags)
    seconds = float(re.search(r"Time taken to build model: ([\d.]+)", text)[1])
    predictions = []
    if probes is not None:
        write_arff(test, probes, [0] * len(probes), classes)
        rows = re.findall(
            r"^ *\d+ +1:c0 +\d+:c(\d+)", _java("-l", model, "-T", test, "-p", 0), re.M
        )
        predictions = list(map(int, rows))
    return J48(_nodes(text), predictions, seconds)


def differences(classifier, j48):
    """Return each node at which the trees differ by more than Weka's printing rounds away."""
    tree, found = classifier.tree_, []
    for index, theirs in enumerate(j48.nodes[: classifier.node_count_]):
        if tree.feature[index] < 0:
            ours, margin = ("leaf", tree.counts[index].argmax(), tree.counts[index].sum()), 0.0051
        else:
            ours, margin = ("split", tree.feature[index], tree.threshold[index]), 5.1e-7
        if ours[:2] != theirs[:2] or abs(ours[2] - theirs[2]) > margin:
            found.append((index, ours, theirs))
    if classifier.node_count_ != len(j48.nodes):
        found.append(("size", classifier.node_count_, len(j48.nodes)))
    return found


def _java(*arguments):
    command = ["java", "-Xmx4g", "-cp", JAR, "weka.classifiers.trees.J48", *arguments]
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


def _nodes(text):
    if stump := re.search(r"^: c(\d+) \(([\d.]+)", text, re.M):
        return [("leaf", int(stump[1]), float(stump[2]))]
    nodes = []
    for branch in filter(None, map(BRANCH.fullmatch, text.splitlines())):
        _, column, side, threshold, label, weight = branch.groups()
        if side == "<=":
            nodes.append(("split", int(column), float(threshold)))
        if label:
            nodes.append(("leaf", int(label), float(weight)))
    return nodes
