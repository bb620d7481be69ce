"""Encoders: from a snapshot to one input of a model, the same in training and on the robot."""

from understudy.encoders.encoder import Encoder, encoder_for, encoders_for

__all__ = ["Encoder", "encoder_for", "encoders_for"]
