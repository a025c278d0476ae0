"""Readers for text files, XML and zip archives, and atomic file writing."""
