"""The network layers, in plain PyTorch.

Layers operate on packed tokens, [tokens, embed_dim], without padding. A `Batch` records which
tokens belong to each sentence, so training, fairseq's generator and the fast search all run the
same layers.
"""
