"""Ablations: training, scoring and comparing variants of a model."""
