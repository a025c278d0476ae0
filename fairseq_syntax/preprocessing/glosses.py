"""Select from a bilingual dictionary the Chinese glosses that are inserted after rare words."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import regex

from fairseq_syntax.errors import InputError
from fairseq_syntax.mongolian import normalization
from fairseq_syntax.mongolian.glosses import GlossTable, get_word_keys
from fairseq_syntax.preprocessing.corpus import ScriptConverter
from fairseq_syntax.tables.headers import skip_header_rows
from fairseq_syntax.tables.rows import read_rows
from fairseq_syntax.text.scripts import HAN_RUN_PATTERN, detect_first_script

logger = logging.getLogger(__name__)

_MIN_FREQUENT_WORD_COUNT = 10  # a word this frequent in training is learned better without a gloss
_MAX_GLOSS_LENGTH = 5
_BRACKETED_NOTE_PATTERN = regex.compile(r"[(（\[［【〔〈<].*?[)）\]］】〕〉>]")


def _is_header_row(cells: list[str]) -> bool:
    """Return whether the row lacks either Mongolian or Chinese text."""
    row_text = "".join(cells)
    return not (detect_first_script(row_text) and HAN_RUN_PATTERN.search(row_text))


def read_bilingual_dictionary(
    path: Path, convert_script: ScriptConverter | None = None
) -> dict[str, list[str]]:
    """Return the Chinese glosses of each normalized Mongolian headword in the table at `path`.

    A row has one headword. Its glosses are in separate cells, or delimited by non-Han characters.
    """
    headwords, gloss_lists = [], []
    for line_number, cells in skip_header_rows(path, list(read_rows(path)), _is_header_row):
        headword = next((cell for cell in cells if detect_first_script(cell)), "")
        definition = " ".join(cell for cell in cells if cell is not headword)
        if not (headword and definition.strip()):
            raise InputError(f"{path}:{line_number}: expected a Mongolian word and its glosses")
        headwords.append(headword)
        gloss_lists.append(HAN_RUN_PATTERN.findall(_BRACKETED_NOTE_PATTERN.sub(" ", definition)))
    if not any(gloss_lists):
        raise InputError(f"{path} has no Mongolian word with a Chinese gloss")
    dictionary: dict[str, list[str]] = {}
    for headword, glosses in zip(
        convert_script(headwords) if convert_script else headwords, gloss_lists, strict=True
    ):
        dictionary.setdefault(normalization.normalize_text(headword), []).extend(glosses)
    return dictionary


def _merge_best_glosses(glosses: list[str], ngram_counts: Counter[str]) -> str:
    """Concatenate the best-scoring `glosses` that share no character, up to `_MAX_GLOSS_LENGTH`.

    A gloss scores higher if it is frequent in the training targets, whose character unigrams and
    bigrams are in `ngram_counts`, and if its characters occur in the other glosses. A gloss with
    an unseen character is skipped. The first selected gloss may have twice the maximum length.
    """
    character_counts = Counter(character for gloss in set(glosses) for character in set(gloss))

    def score_gloss(gloss: str) -> float:
        min_count = min(ngram_counts[gloss[i : i + 2]] for i in range(max(1, len(gloss) - 1)))
        frequency_score = math.log1p(min_count) / (2 if len(gloss) == 1 else 1)
        agreement_score = sum(math.log(character_counts[character]) for character in gloss)
        return frequency_score + agreement_score / len(gloss)

    merged_gloss = ""
    for gloss in sorted(dict.fromkeys(glosses), key=score_gloss, reverse=True):
        if (
            (not merged_gloss or len(merged_gloss + gloss) <= _MAX_GLOSS_LENGTH)
            and set(gloss).isdisjoint(merged_gloss)
            and all(ngram_counts[character] for character in gloss)
        ):
            merged_gloss += gloss[: 2 * _MAX_GLOSS_LENGTH]
    return merged_gloss


def select_glosses(
    dictionary: dict[str, list[str]], training_pairs: Iterable[tuple[str, str]]
) -> GlossTable:
    """Build the gloss table for the words that are rare in the normalized `training_pairs`.

    A frequent word is stored with an empty gloss, so that it does not inherit that of a stem.
    """
    word_counts: Counter[str] = Counter()
    ngram_counts: Counter[str] = Counter()
    for source, target in training_pairs:
        word_counts.update(get_word_keys(source))
        ngram_counts.update([*target, *map("".join, pairwise(target))])
    candidates_by_key = defaultdict[str, list[str]](list)
    for headword, glosses in dictionary.items():
        candidates_by_key[" ".join(get_word_keys(headword))] += glosses
    gloss_by_key = {
        key: gloss
        for key, candidates in candidates_by_key.items()
        if (gloss := _merge_best_glosses(candidates, ngram_counts))
    }
    frequent_keys = [
        key for key, word_count in word_counts.items() if word_count >= _MIN_FREQUENT_WORD_COUNT
    ]
    logger.info("dictionary: glosses for %d rare words", len(gloss_by_key.keys() - frequent_keys))
    return GlossTable(gloss_by_key | dict.fromkeys(frequent_keys, ""))
