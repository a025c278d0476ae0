"""`fairseq-syntax demo`, and the synthetic corpus and lexicon that it trains on."""
