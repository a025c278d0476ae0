"""BLEU, chrF and error rates."""
