"""Dependency parsing with Stanza, the successor of CoreNLP, which the paper used."""

from collections.abc import Sequence
from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.syntax.parser import PARSER_CHOICES_HINT, ModelParser
from fairseq_syntax.syntax.tree import Sentence, Word

_LANGUAGE = "zh-hans"
_PROCESSORS = "tokenize,pos,lemma,depparse"
_DOWNLOAD_SCRIPT = f"import stanza; stanza.download('{_LANGUAGE}', processors='{_PROCESSORS}')"


def _describe_other_versions(model_directory: str) -> str:
    """Return a hint that names another Stanza version's model directory, or "" if there is none.

    Older versions store models in ~/stanza_resources, and newer ones in a cache per version.
    """
    cache_directory = Path(model_directory).parent.parent
    candidates = (
        Path.home() / "stanza_resources",
        *sorted(cache_directory.glob("*/resources"), reverse=True),
    )
    for candidate in candidates:
        if candidate != Path(model_directory) and (candidate / _LANGUAGE).is_dir():
            return f"The models in {candidate} are for another version of Stanza. "
    return ""


class StanzaParser(ModelParser):
    """An offline parser with models from `model_directory`, or from Stanza's default directory."""

    def __init__(self, model_directory: str | None = None, worker_count: int = 1) -> None:
        import stanza

        model_directory = model_directory or stanza.resources.common.DEFAULT_MODEL_DIR
        try:
            self.pipeline = stanza.Pipeline(
                _LANGUAGE,
                dir=model_directory,
                processors=_PROCESSORS,
                download_method=None,
                logging_level="ERROR",
            )
        except Exception as error:  # PyTorch and Stanza raise many exception types on loading
            if (Path(model_directory) / _LANGUAGE).is_dir():
                cause = " ".join(str(error).split())[:80]
                diagnosis = (
                    f"Stanza {stanza.__version__} can't load the models in {model_directory}: "
                    f"they are another version's, or incomplete ({cause}). "
                )
            else:
                diagnosis = (
                    f"Stanza's Chinese models are not in {model_directory}. "
                    f"{_describe_other_versions(model_directory)}"
                )
            raise InputError(
                f"{diagnosis}Download this version's models with\n"
                f'  python -c "{_DOWNLOAD_SCRIPT}"\n'
                f"and omit --parser-model, or copy the models of Stanza {stanza.__version__} from "
                "another machine and pass their directory as --parser-model. "
                f"{PARSER_CHOICES_HINT}"
            ) from None
        self.identity = f"stanza {stanza.__version__} {Path(model_directory).resolve()}"
        self.workers = worker_count if str(self.pipeline.device) == "cpu" else 1

    def analyse(self, lines: Sequence[str]) -> list[list[Sentence]]:
        return [
            [
                [Word(word.text, word.head) for word in sentence.words]
                for sentence in document.sentences
            ]
            for document in self.pipeline.bulk_process(list(lines))
        ]
