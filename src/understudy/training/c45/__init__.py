"""Quinlan's C4.5 for numeric features. It grows and prunes the same tree as Weka's J48."""

from understudy.training.c45.classifier import C45Classifier

__all__ = ["C45Classifier"]
