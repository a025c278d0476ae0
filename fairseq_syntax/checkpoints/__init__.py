"""Data and model directories: manifests, checkpoint loading and export."""
