"""ONNX model files: what they hold beside the graph, and running them on the CPU.

Two entries of ONNX's own metadata end the file: the card as JSON, then the SHA-256 of every byte
before that digest. Damaged weights would otherwise load, and drive.
"""

from __future__ import annotations

import hashlib
from pathlib import Path

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.policies.card import Card

OPSET, ML_OPSET, IR_VERSION = 18, 3, 10
"""What graphs are written in. ONNX Runtime 1.19, the last for Python 3.8, loads these."""
CARD_KEY, CHECKSUM_KEY = "understudy", "understudy_sha256"
CHECKSUM_LENGTH = 64
CARD_START = b"\n\n%s\x12" % CARD_KEY.encode()
"""The card's key, and the tag of its value. JSON holds no raw control character."""
CARD_END = b"rU\n\x11%s\x12@" % CHECKSUM_KEY.encode()
"""The checksum's entry, up to its digits."""
EXTERNAL_DATA = (b"\x08location", b"\x00location")
"""The key by which a tensor names another file, after the last byte of its length.

The robot has no ONNX parser to ask, and ONNX Runtime 1.19 would open that file.
"""
SESSION = {
    "load_model_format": "ONNX",  # Whatever the file's name.
    # Threads spin from one layer to the next, as waking them takes a good part of a layer's time.
    # They never do so for long, or between runs: the robot's other nodes need the cores.
    "intra_op.spin_duration_us": "100",
    "force_spinning_stop": "1",
}


class Network:
    """A graph with one input, and one output of scores."""

    def __init__(self, graph: bytes | Path) -> None:
        """ONNX Runtime keeps bytes for good, so a file that `card_of` passed is better named."""
        import onnxruntime  # Slow to load, and most nodes never meet a network.

        if isinstance(graph, bytes):
            _refuse_external_data(graph)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Failures are raised; printed too, they are not one line.
        if cv2.getNumberOfCPUs() == 1:  # ONNX Runtime counts cores that the process may not use.
            options.intra_op_num_threads = 1
        for key, value in SESSION.items():
            options.add_session_config_entry(f"session.{key}", value)
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise UnderstudyError(f"not a model, or a damaged one: {_gist(error)}") from None

    def declares(self, sample: tuple[int, ...], scores: int) -> bool:
        """Whether the graph says that it takes this frame of bytes or vector of floats."""
        element = "tensor(float)" if len(sample) == 1 else "tensor(uint8)"
        inputs = [(each.type, each.shape) for each in self._session.get_inputs()]
        outputs = [each.shape for each in self._session.get_outputs()]
        return inputs == [(element, [1, *sample])] and outputs == [[1, scores]]

    def scores(self, sample: np.ndarray) -> np.ndarray:
        """Return the scores for one input, given without a batch axis."""
        if sample.dtype != np.uint8:
            sample = sample.astype(np.float32)
        try:
            name = self._session.get_inputs()[0].name
            return self._session.run(None, {name: sample[np.newaxis]})[0][0]
        except Exception as error:
            raise UnderstudyError(f"the network cannot run: {_gist(error)}") from None


def seal(graph: bytes, card: Card) -> bytes:
    """Return a model file's content, given a serialised ONNX model. This needs the onnx package."""
    import onnx

    ending = onnx.ModelProto()
    ending.metadata_props.add(key=CARD_KEY, value=card.model_dump_json())
    ending.metadata_props.add(key=CHECKSUM_KEY, value="0" * CHECKSUM_LENGTH)
    # Protocol buffers that are written one after another read as one.
    body = graph + ending.SerializeToString()[:-CHECKSUM_LENGTH]
    return body + hashlib.sha256(body).hexdigest().encode()


def card_of(content: bytes) -> bytes:
    """Return the card's JSON from the end of a model file's content, leaving the graph unparsed."""
    _refuse_external_data(content)
    start, end = content.rfind(CARD_START), len(content) - CHECKSUM_LENGTH - len(CARD_END)
    if start < 0 or not content.startswith(CARD_END, end):
        raise UnderstudyError(
            "not a model, or a damaged one: it ends with no readable card from `understudy train`"
        )
    # The value's length comes first, in bytes of which all but the last have their top bit set.
    return content[start + len(CARD_START) : end].lstrip(bytes(range(128, 256)))[1:]


def is_intact(content: bytes) -> bool:
    """Return whether a model file's content is as `seal` left it."""
    digest = hashlib.sha256(memoryview(content)[:-CHECKSUM_LENGTH]).hexdigest()
    return content[-CHECKSUM_LENGTH:] == digest.encode()


def _refuse_external_data(content: bytes) -> None:
    if any(key in content for key in EXTERNAL_DATA):
        raise UnderstudyError("it refers to external data, and a model must be one file")


def _gist(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())[:200]
