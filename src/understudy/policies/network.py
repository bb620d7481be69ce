"""Running an ONNX file on the CPU."""

from __future__ import annotations

import os

import numpy as np
import onnxruntime

from understudy.errors import UnderstudyError

CARD_KEY = "understudy"
"""The entry of the ONNX metadata that holds the card, as JSON."""


class Network:
    """A graph with one input, and one output of scores."""

    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Failures are raised; printed too, they are not one line.
        # Idle threads would otherwise spin on cores that the robot's other nodes need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise UnderstudyError(f"not a model, or a damaged one: {_gist(error)}") from None

    @property
    def card(self) -> str:
        """The card's JSON."""
        metadata = self._session.get_modelmeta().custom_metadata_map
        if CARD_KEY not in metadata:
            raise UnderstudyError("an ONNX file, but not one that `understudy train` wrote")
        return metadata[CARD_KEY]

    def scores(self, sample: np.ndarray) -> np.ndarray:
        """Return the scores for one input, given without a batch axis."""
        try:
            name = self._session.get_inputs()[0].name
            return self._session.run(None, {name: sample[np.newaxis]})[0][0]
        except Exception as error:
            raise UnderstudyError(f"the network cannot run: {_gist(error)}") from None


def _gist(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())[:200]
