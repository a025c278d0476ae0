"""The fast beam search, which runs the layers of `modules` without importing fairseq."""
