"""Normalization, tokenization, vocabularies and script detection for Mongolian and Chinese."""
