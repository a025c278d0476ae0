"""Dependency parsing with spaCy."""

from collections.abc import Sequence

from fairseq_syntax.errors import InputError
from fairseq_syntax.syntax.parser import PARSER_CHOICES_HINT, ModelParser
from fairseq_syntax.syntax.tree import Sentence, Word

_DEFAULT_MODEL = "zh_core_web_sm"


class SpacyParser(ModelParser):
    """A parser that runs the spaCy pipeline `model`: an installed package name or a directory."""

    def __init__(self, model: str | None = None, worker_count: int = 1) -> None:
        model = model or _DEFAULT_MODEL
        try:
            import spacy

            self.pipeline = spacy.load(model, exclude=["tagger", "attribute_ruler", "ner"])
        except ImportError:
            raise InputError(
                "spaCy is not installed: run `pip install '.[spacy]'` in the checkout of "
                f"fairseq-syntax, then `python -m spacy download {_DEFAULT_MODEL}`. "
                f"{PARSER_CHOICES_HINT}"
            ) from None
        except OSError:
            raise InputError(
                f"spaCy has no model {model}. Get one with `python -m spacy download "
                f"{_DEFAULT_MODEL}`, or install conda-forge's spacy-model-{_DEFAULT_MODEL}, or "
                f"pass a model directory as --parser-model. {PARSER_CHOICES_HINT}"
            ) from None
        if "parser" not in self.pipeline.pipe_names:
            raise InputError(f"the spaCy model {model} has no dependency parser")
        self.identity = f"spacy {self.pipeline.path} {self.pipeline.meta['version']}"
        self.workers = worker_count

    def analyse(self, lines: Sequence[str]) -> list[list[Sentence]]:
        return [
            [
                [
                    Word(word.text, 0 if word.head == word else word.head.i - sentence.start + 1)
                    for word in sentence
                ]
                for sentence in document.sents
            ]
            for document in self.pipeline.pipe(lines)
        ]
