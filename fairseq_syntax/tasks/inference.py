"""The inference hooks of both tasks: the fast search, and raw text in fairseq's commands."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from fairseq.sequence_generator import SequenceGenerator
from fairseq.tasks.translation import TranslationTask

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.data.sentence_datasets import SentencePairDataset
from fairseq_syntax.search.beam import BeamSearch
from fairseq_syntax.tasks.config import TaskConfig
from fairseq_syntax.tasks.generator import FastGenerator, create_search_config, supports_fast_search
from fairseq_syntax.tasks.text_codec import PostProcessedCodec, TextCodec
from fairseq_syntax.text.vocabulary import UNK, Vocabulary

Sample = dict[str, Any]
_FAIRSEQ_DEFAULT_MAX_LEN_B = 200


class InferenceTask(TranslationTask):
    """The base of `PluginTask` that overrides fairseq's generation and tokenization methods."""

    cfg: TaskConfig
    manifest: Manifest
    tokenizer: TextCodec
    target_vocabulary: Vocabulary
    _has_user_tokenizer = False

    def build_generator(self, models: Sequence[Any], args: Any, **kwargs: Any) -> Any:
        """Return the fast search if it supports `models` and `args`, else fairseq's generator."""
        generator = super().build_generator(models, args, **kwargs)
        if not isinstance(generator, SequenceGenerator):  # --score-reference
            return generator
        if (generator.max_len_a, generator.max_len_b) == (0, _FAIRSEQ_DEFAULT_MAX_LEN_B):
            generator.max_len_b = max(_FAIRSEQ_DEFAULT_MAX_LEN_B, self.manifest.max_output_length)
        suppressed_token_ids = [
            token_id
            for token_id in self.target_vocabulary.non_text_ids
            if token_id != UNK or not getattr(args, "replace_unk", None)
        ]
        generator.token_indices_to_suppress = torch.tensor(suppressed_token_ids)
        has_custom_search = kwargs.get("seq_gen_cls") or kwargs.get("prefix_allowed_tokens_fn")
        if (
            self.cfg.fairseq_generator
            or has_custom_search
            or not supports_fast_search(models, args)
        ):
            return generator
        nbest = getattr(args, "nbest", generator.beam_size)
        return FastGenerator(
            BeamSearch(models, str(self.cfg.precision), self.cfg.cuda_graphs),
            create_search_config(generator, nbest, suppressed_token_ids),
            generator,
        )

    def inference_step(
        self, generator: Any, models: Sequence[Any], sample: Sample, **kwargs: Any
    ) -> list[list[dict[str, Any]]]:
        """Run fairseq's inference step, and give each empty source an empty translation."""
        nbest_lists = super().inference_step(generator, models, sample, **kwargs)
        if isinstance(generator, SequenceGenerator | FastGenerator):
            # An empty source has only the EOS token.
            for row in sample["net_input"]["src_lengths"].eq(1).nonzero().flatten().tolist():
                for hypothesis in nbest_lists[row]:
                    hypothesis["tokens"] = hypothesis["tokens"][-1:]
                    hypothesis["positional_scores"] = torch.zeros(1)
                    hypothesis["score"] = torch.zeros(())
        return nbest_lists

    def build_tokenizer(self, args: Any) -> Any:
        if (user_tokenizer := super().build_tokenizer(args)) is not None:
            self._has_user_tokenizer = True
        return user_tokenizer

    def build_bpe(self, args: Any) -> Any:
        """Return the task's text codec, unless the user has passed ``--tokenizer`` or ``--bpe``."""
        user_bpe = super().build_bpe(args)
        if user_bpe is not None or self._has_user_tokenizer:
            self._has_user_tokenizer = True
            return user_bpe
        codec = PostProcessedCodec(self.tokenizer, self.cfg.post_process)
        # With --remove-bpe, fairseq scores the detokenized text. Splitting that on spaces would
        # make a Chinese sentence one token.
        self.tgt_dict.encode_line = partial(
            type(self.tgt_dict).encode_line, self.tgt_dict, line_tokenizer=codec.tokenize_line
        )
        return codec

    def build_dataset_for_inference(self, *args: Any, **kwargs: Any) -> SentencePairDataset:
        return SentencePairDataset(super().build_dataset_for_inference(*args, **kwargs))

    def get_interactive_tokens_and_lengths(
        self, lines: Sequence[str], encode_fn: Callable[[str], str]
    ) -> tuple[list[torch.Tensor], list[int]]:
        if self._has_user_tokenizer:
            return super().get_interactive_tokens_and_lengths(lines, encode_fn)
        source_ids = [torch.tensor(self.encode_source_line(line)) for line in lines]
        return source_ids, [len(token_ids) for token_ids in source_ids]

    def encode_source_line(self, line: str) -> list[int]:
        """Return the source token IDs for a `line` of raw text."""
        raise NotImplementedError
