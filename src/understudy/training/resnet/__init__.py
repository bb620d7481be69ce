"""Cloning with a ResNet-18 on camera images. Never import this where MuJoCo has rendered."""

from understudy.training.resnet.recipe import Recipe
from understudy.training.resnet.train import train_resnet

__all__ = ["Recipe", "train_resnet"]
