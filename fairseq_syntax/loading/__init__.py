"""Building a search from checkpoints, and importing the user's ``--user-dir``."""
