"""``--aligned-start``: initial weights with which the decoder attends to the aligned source word.

With random weights, attention is nearly uniform over a long source. The relevant source word then
receives almost no gradient, and the decoder learns to ignore the source.
"""

import logging

import numpy as np
import torch
from fairseq.data import LanguagePairDataset
from torch import Tensor, nn

from fairseq_syntax.data.word_alignment import TranslationTable, estimate_translation_table
from fairseq_syntax.models.transformer import SyntaxTransformer
from fairseq_syntax.mongolian.glosses import is_gloss_token
from fairseq_syntax.text.vocabulary import UNK

logger = logging.getLogger(__name__)

_TRANSLATION_WEIGHT = 0.9  # the remaining random component keeps synonyms distinct
_RANDOM_PROJECTION_WEIGHT = 0.5
_IDENTITY_WEIGHT_BY_PROJECTION = {"q_proj": 0.5, "k_proj": 0.5, "v_proj": 0.7, "out_proj": 0.7}


def _compute_translation_directions(
    table: TranslationTable, target_embeddings: Tensor, source_vocabulary_size: int
) -> Tensor:
    """Return each source token's expected target embedding under `table`, scaled to unit length.

    The row of a token that is not in `table` is zero.
    """
    offsets = np.searchsorted(table.source_ids, np.arange(source_vocabulary_size))
    expected_embeddings = nn.functional.embedding_bag(
        torch.from_numpy(table.target_ids),
        target_embeddings.float().cpu(),
        torch.from_numpy(offsets),
        mode="sum",
        per_sample_weights=torch.from_numpy(table.probabilities).float(),
    )
    return nn.functional.normalize(expected_embeddings)


def _find_skip_reason(model: SyntaxTransformer) -> str | None:
    """Return the reason why ``--aligned-start`` does not apply to `model`, if there is one."""
    if model.encoder.embed_tokens is model.decoder.embed_tokens:
        return "the encoder and the decoder share their embeddings"
    if model.encoder.embed_tokens.embedding_dim != model.decoder.embed_tokens.embedding_dim:
        return "the encoder and the decoder differ in embedding dimension"
    return "--encoder-embed-path is set" if model.decoder.config.encoder_embed_path else None


@torch.no_grad()
def initialize_from_alignment(model: SyntaxTransformer, dataset: LanguagePairDataset) -> None:
    """Move each source embedding toward the embeddings of its translations in `dataset`.

    Also add a scaled identity matrix to each cross-attention projection, so that the decoder
    copies those embeddings.
    """
    if skip_reason := _find_skip_reason(model):
        logger.warning("--aligned-start is skipped, because %s", skip_reason)
        return
    source_embeddings = model.encoder.embed_tokens.weight
    target_embeddings = model.decoder.embed_tokens.weight
    id_pairs = (
        (dataset.src[index].numpy(), dataset.tgt[index].numpy())
        for index in np.random.default_rng(0).permutation(len(dataset)).tolist()
    )
    table = estimate_translation_table(id_pairs, len(target_embeddings))
    directions = _compute_translation_directions(
        table, target_embeddings, len(source_embeddings)
    ).to(source_embeddings)
    for index, token in enumerate(dataset.src_dict.symbols):
        # A gloss token is a prefix and one target character.
        if is_gloss_token(token) and token[1] in dataset.tgt_dict:
            directions[index] = nn.functional.normalize(
                target_embeddings[dataset.tgt_dict.index(token[1])], dim=0
            )
    aligned_mask = directions.any(1)
    aligned_mask[: UNK + 1] = False  # the special tokens
    source_embeddings[aligned_mask] = (
        _TRANSLATION_WEIGHT * directions * source_embeddings.norm(dim=1, keepdim=True)
        + (1 - _TRANSLATION_WEIGHT**2) ** 0.5 * source_embeddings
    )[aligned_mask]
    for layer in model.decoder.layers:
        for projection_name, identity_weight in _IDENTITY_WEIGHT_BY_PROJECTION.items():
            projection = getattr(layer.encoder_attn, projection_name)
            projection.weight.mul_(_RANDOM_PROJECTION_WEIGHT).diagonal().add_(identity_weight)
