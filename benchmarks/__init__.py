"""Benchmarks for the docs. Run each as `python -m benchmarks.NAME` from the repository root."""
