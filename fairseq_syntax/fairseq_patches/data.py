"""Patches for batching and binarization."""

from collections import Counter
from itertools import chain
from typing import Any

import numpy as np
import torch
from fairseq import binarizer, utils
from fairseq.data import Dictionary, data_utils
from fairseq.file_chunker_utils import Chunker

from fairseq_syntax.errors import InputError
from fairseq_syntax.fairseq_patches.patching import Function, patch_function
from fairseq_syntax.text.vocabulary import MAX_POSITIONS


@patch_function(data_utils, "batch_by_size")
def _keep_last_batch(original_function: Function, indices: Any, *args: Any) -> Any:
    """Append the last batch, which fairseq drops if its size is not a multiple of 8.

    fairseq drops it even during generation.
    """
    indices = indices if isinstance(indices, np.ndarray) else np.fromiter(indices, np.int64)
    if len(indices) == 0:
        return []
    batches = list(original_function(indices, *args))
    batched_count = sum(map(len, batches))
    return batches if batched_count == len(indices) else [*batches, indices[batched_count:]]


@patch_function(binarizer.FileBinarizer, "multiprocess_dataset")
def _store_alignments_as_uint16(
    original_function: Function,
    input_file: str,
    dataset_impl: str,
    line_binarizer: Any,
    output_prefix: str,
    vocab_size: int | None,
    num_workers: int,
) -> Any:
    """Store alignments, the format of binarized trees, in two bytes per number instead of four.

    fairseq selects the data type from `vocab_size`.
    """
    if isinstance(line_binarizer, binarizer.AlignmentDatasetBinarizer):
        vocab_size = vocab_size or MAX_POSITIONS
    return original_function(
        input_file, dataset_impl, line_binarizer, output_prefix, vocab_size, num_workers
    )


@patch_function(utils, "parse_alignment")
def _parse_alignment(_: Function, line: str) -> torch.Tensor:
    """Parse `line` in one NumPy call. fairseq's element-wise tensor writes are 10 times slower."""
    if line.count("-") != len(line.split()):
        raise InputError(f"expected pairs such as 1-2, but found {line.strip()[:60]!r}")
    return torch.from_numpy(np.array(line.replace("-", " ").split(), np.int32))


@patch_function(binarizer.VocabularyDatasetBinarizer, "binarize_line")
def _binarize_line(
    original_function: Function, line_binarizer: Any, line: str, summary: Any
) -> torch.Tensor:
    """Binarize `line` in one NumPy call instead of element-wise tensor writes.

    A line with unknown tokens falls back to fairseq, which counts them in `summary`.
    """
    dictionary = line_binarizer.dict
    token_ids = [*map(dictionary.indices.get, line_binarizer.tokenize(line)), dictionary.eos()]
    if (
        None in token_ids
        or line_binarizer.already_numberized
        or line_binarizer.reverse_order
        or not line_binarizer.append_eos
    ):
        return original_function(line_binarizer, line, summary)
    summary.num_seq += 1
    summary.num_tok += len(token_ids)
    return torch.from_numpy(np.array(token_ids, np.int32))


@patch_function(Dictionary, "_add_file_to_dictionary_single_worker")
def _count_tokens(
    _: Function, filename: str, tokenize: Function, eos_word: str, *byte_range: int
) -> Counter[str]:
    """Count the tokens in `byte_range` of a file in one `Counter` call instead of one per token."""
    with Chunker(filename, *byte_range) as lines:
        return Counter(chain.from_iterable((*tokenize(line), eos_word) for line in lines))
