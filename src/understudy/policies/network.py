"""ONNX model files: what they hold beside the graph, and running them on the CPU.

Two entries of ONNX's own metadata end the file: the card as JSON, then the SHA-256 of every byte
before that digest. Damaged weights would otherwise load, and drive.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any, Iterator, Sequence

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.policies.card import Card

OPSET, ML_OPSET, IR_VERSION = 18, 3, 10
"""What graphs are written in. ONNX Runtime 1.19, the last for Python 3.8, loads these."""
CARD_KEY, CHECKSUM_KEY = "understudy", "understudy_sha256"
CHECKSUM_LENGTH = 64
SMALL_BYTES = 5_000_000
"""A smaller graph runs on one thread: it is so quick that others cost more than they save."""
MAX_THREADS = 4
SESSION = {
    "load_model_format": "ONNX",  # Whatever the file's name.
    # Threads spin from one layer to the next, as waking them takes a good part of a layer's time.
    # They never do so for long, or between runs: the robot's other nodes need the cores.
    "intra_op.spin_duration_us": "100",
    "force_spinning_stop": "1",
}


class Network:
    """A graph with one or more inputs, and one output."""

    def __init__(self, graph: bytes | Path) -> None:
        """ONNX Runtime keeps bytes for good, so a file that `card_of` passed is better named."""
        import onnxruntime  # Slow to load, and most nodes never meet a network.

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Failures are raised; printed too, they are not one line.
        size = len(graph) if isinstance(graph, bytes) else graph.stat().st_size
        # Left to choose, ONNX Runtime counts cores that the process may not use. It also pins its
        # threads to them, and takes three times as long whenever the caller runs on one of those.
        # OpenCV's count is right, and is 1 in the simulator's workers.
        most = 1 if size < SMALL_BYTES else MAX_THREADS
        options.intra_op_num_threads = min(cv2.getNumThreads(), most)
        for key, value in SESSION.items():
            options.add_session_config_entry(f"session.{key}", value)
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise UnderstudyError(f"not a model, or a damaged one: {_gist(error)}") from None
        self._names = [each.name for each in self._session.get_inputs()]

    def declares(self, samples: Sequence[np.ndarray], outputs: int) -> bool:
        """Whether the graph says that it takes inputs like these, and gives so many outputs."""
        wanted = [
            ("tensor(uint8)" if each.dtype == np.uint8 else "tensor(float)", [1, *each.shape])
            for each in samples
        ]
        declared = [(each.type, each.shape) for each in self._session.get_inputs()]
        shapes = [each.shape for each in self._session.get_outputs()]
        return declared == wanted and shapes == [[1, outputs]]

    def scores(self, *samples: np.ndarray) -> np.ndarray:
        """Return the outputs for one sample of each input, given without a batch axis."""
        feeds = {
            name: (sample if sample.dtype == np.uint8 else np.asarray(sample, np.float32))[None]
            for name, sample in zip(self._names, samples)
        }
        try:
            return self._session.run(None, feeds)[0][0]
        except Exception as error:
            raise UnderstudyError(f"the network cannot run: {_gist(error)}") from None


def seal(graph: bytes, card: Card) -> bytes:
    """Return a model file's content, given a serialised ONNX model."""
    import onnx

    ending = onnx.ModelProto()
    ending.metadata_props.add(key=CARD_KEY, value=card.model_dump_json())
    ending.metadata_props.add(key=CHECKSUM_KEY, value="0" * CHECKSUM_LENGTH)
    # Protocol buffers that are written one after another read as one.
    body = graph + ending.SerializeToString()[:-CHECKSUM_LENGTH]
    return body + hashlib.sha256(body).hexdigest().encode()


def card_of(content: bytes) -> str:
    """Return the card's JSON from a model file's content, which must refer to no other file."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_from_string(content)
    except DecodeError:
        model = onnx.ModelProto()
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if CARD_KEY not in metadata:
        raise UnderstudyError(
            "not a model, or a damaged one: it has no readable card from `understudy train`"
        )
    if any(isinstance(part, onnx.TensorProto) and part.external_data for part in _parts(model)):
        raise UnderstudyError("it refers to external data, and a model must be one file")
    return metadata[CARD_KEY]


def is_intact(content: bytes) -> bool:
    """Return whether a model file's content is as `seal` left it."""
    digest = hashlib.sha256(memoryview(content)[:-CHECKSUM_LENGTH]).hexdigest()
    return content[-CHECKSUM_LENGTH:] == digest.encode()


def _parts(message: Any) -> Iterator[Any]:
    """Yield a protocol buffer and all that are nested in it. A tensor may lie at any depth."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part)


def _gist(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())[:200]
