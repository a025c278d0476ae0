"""Training recipes: sets of `fairseq-train` flags."""
