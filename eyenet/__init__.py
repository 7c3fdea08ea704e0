"""Pupil and iris masks, pupil size, blinks, gaze and iris colour from eye photos and videos."""

from eyenet.api import evaluate, explore, export, pick_exemplars, predict, sweep, train
from eyenet.errors import InputError

__all__ = ["InputError", "evaluate", "explore", "export", "pick_exemplars", "predict", "sweep", "train"]
