"""Dependency trees of Chinese lines, and the parsers that produce them."""
