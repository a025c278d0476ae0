"""Datasets and batching for binarized corpora and lexicons, and a model's tokenizer."""
