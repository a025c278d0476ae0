"""Time one inference engine on raw text, excluding model loading.

It prints tokens per second, or the median latency in milliseconds with --single. Each engine needs
a separate process, because CTranslate2 is slower in a process that has imported torch.
"""

import statistics
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.timing import time_call
from fairseq_syntax.checkpoints.manifest import TRANSLATION_TASK, Manifest
from fairseq_syntax.data.tokenizer import Tokenizer
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.text import chinese

type TokenizedLines = Sequence[Sequence[str]]
type Engine = Callable[[TokenizedLines], list[str]]
"""A function from tokenized sources to translations."""

_LATENCY_SAMPLE_COUNT = 60


def load_plugin_engine(args: Namespace) -> Engine:
    """Load the beam search of `Translator`.

    `Translator.translate` is unsuitable: it splits long lines, and has no output length options.
    """
    from fairseq_syntax import Translator
    from fairseq_syntax.runtime.hardware import tune_process
    from fairseq_syntax.search.config import BeamSearchConfig

    tune_process()
    translator = Translator.load(args.model, precision=args.precision, cuda_graphs=args.cuda_graphs)
    source_vocabulary = translator.pipeline.model.source_vocabulary
    target_vocabulary = translator.pipeline.model.target_vocabulary
    config = BeamSearchConfig(
        args.beam,
        min_len=args.length,
        max_len_b=args.length,
        suppressed_token_ids=target_vocabulary.non_text_ids,
    )

    def translate_lines(tokenized_lines: TokenizedLines) -> list[str]:
        source_ids = [source_vocabulary.encode_tokens(tokens) for tokens in tokenized_lines]
        return [
            chinese.join_tokens(target_vocabulary.decode_ids(hypotheses[0].tokens.tolist()))
            for hypotheses in translator.pipeline.model.search(source_ids, config)
        ]

    return translate_lines


def load_ctranslate2_engine(args: Namespace) -> Engine:
    # Block the import of torch by CTranslate2's model converters.
    sys.modules["torch"] = None  # type: ignore[assignment]
    import ctranslate2

    translator = ctranslate2.Translator(
        str(args.model / "ctranslate2"),
        device=args.device,
        compute_type="float32" if args.precision == "fp32" else args.precision,
        inter_threads=args.cores // args.threads,
        intra_threads=args.threads,
    )

    def translate_lines(tokenized_lines: TokenizedLines) -> list[str]:
        translations = translator.translate_batch(
            tokenized_lines,
            beam_size=args.beam,
            max_batch_size=args.batch,
            min_decoding_length=args.length,
            max_decoding_length=args.length,
        )
        return [chinese.join_tokens(translation.hypotheses[0]) for translation in translations]

    return translate_lines


ENGINE_LOADERS = {"plugin": load_plugin_engine, "ctranslate2": load_ctranslate2_engine}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=ENGINE_LOADERS)
    parser.add_argument("model", type=Path, help="model directory")
    parser.add_argument("text", type=Path, help="file of source sentences")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--beam", type=int, default=5)
    parser.add_argument("--length", type=int, required=True, help="tokens in every translation")
    parser.add_argument("--single", action="store_true", help="measure single-sentence latency")
    parser.add_argument("--batch", type=int, default=64, help="CTranslate2's sentences per batch")
    parser.add_argument("--threads", type=int, default=1, help="CTranslate2's threads per worker")
    parser.add_argument("--cores", type=int, default=2, help="CTranslate2's total thread count")
    parser.add_argument("--device", default="cpu", help="CTranslate2's device")
    parser.add_argument("--cuda-graphs", action="store_true")
    args = parser.parse_args()

    manifest = Manifest.read(args.model, "model", TRANSLATION_TASK)
    tokenizer = Tokenizer(args.model, manifest.segmentation)
    translate_lines = ENGINE_LOADERS[args.engine](args)

    def time_translation(lines: Sequence[str]) -> float:
        return time_call(lambda: translate_lines(list(map(tokenizer.tokenize_source, lines))))

    lines = list(read_lines(args.text))
    time_translation(lines[:1])  # warm-up
    if args.single:
        sample_lines = lines[:: max(1, len(lines) // _LATENCY_SAMPLE_COUNT)]
        print(1000 * statistics.median(time_translation([line]) for line in sample_lines))
    else:
        print(len(lines) * (args.length + 1) / time_translation(lines))  # EOS is a token too


if __name__ == "__main__":
    main()
