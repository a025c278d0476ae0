"""Build data directories from parallel corpora and lexicons, and download public data."""
