"""Mongolian text processing: normalization, romanization, lexicons and morphology."""
