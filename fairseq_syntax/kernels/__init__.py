"""Fused CPU kernels, compiled by Numba on first use and tested against the PyTorch layers."""
