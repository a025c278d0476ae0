"""A synthetic Traditional Mongolian-Chinese corpus, with dependency trees, from a small grammar.

The words and rules are model-written, and no native speaker has checked them. They exercise the
toolkit and are not a representative sample of the language.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.joiners import MVS, NNBSP
from fairseq_syntax.syntax.conllu_format import format_conllu
from fairseq_syntax.syntax.tree import Word


class _WordPair(NamedTuple):
    mongolian: str
    chinese: str


def _parse_pairs(text: str) -> list[_WordPair]:
    """Parse comma-separated pairs of a Mongolian and a Chinese word.

    In `text`, "-" stands for the NNBSP before a suffix, and "_" for the MVS before a final vowel.
    """
    entries = text.replace("-", NNBSP).replace("_", MVS).split(", ")
    return [_WordPair(*entry.split(" ")) for entry in entries]


_SUBJECTS = _parse_pairs(
    "ᠪᠢ 我, ᠴᠢ 你, ᠲᠡᠷᠡ 他, ᠪᠢᠳᠡ 我们, ᠲᠡᠳᠡ 他们, ᠪᠠᠭᠰᠢ 老师, ᠰᠤᠷᠤᠭᠴᠢ 学生, ᠡᠵᠢ 妈妈, "
    "ᠠᠪᠤ 爸爸, ᠡᠮᠴᠢ 医生, ᠮᠠᠯᠴᠢᠨ 牧民, ᠠᠬ_ᠠ 哥哥, ᠡᠭᠡᠴᠢ 姐姐"
)
_PAST_TIME_WORDS = _parse_pairs("ᠥᠴᠥᠭᠡᠳᠦᠷ 昨天, ᠥᠨᠥᠳᠥᠷ 今天, ᠥᠷᠯᠥᠭᠡ 早上")
_NONPAST_TIME_WORDS = _parse_pairs("ᠮᠠᠷᠭᠠᠰᠢ 明天, ᠥᠨᠥᠳᠥᠷ 今天, ᠣᠷᠣᠢ 晚上")
_LOCATIONS = _parse_pairs("ᠭᠡᠷ-ᠲᠦ 家, ᠰᠤᠷᠭᠠᠭᠤᠯᠢ-ᠳᠤ 学校, ᠬᠣᠲᠠ-ᠳᠤ 城里, ᠬᠥᠳᠡᠭᠡ-ᠳᠦ 乡下")
_POSSESSORS = _parse_pairs("ᠮᠢᠨᠤ 我, ᠴᠢᠨᠤ 你, ᠪᠠᠭᠰᠢ-ᠶᠢᠨ 老师, ᠡᠵᠢ-ᠶᠢᠨ 妈妈, ᠮᠠᠯᠴᠢᠨ-ᠤ 牧民")
_VERBS = [  # each verb's past and non-past forms, and its possible direct objects
    (_parse_pairs("ᠤᠩᠰᠢᠪᠠ 读, ᠤᠩᠰᠢᠨ_ᠠ 读"), _parse_pairs("ᠨᠣᠮ 书, ᠰᠣᠨᠢᠨ 报纸, ᠰᠢᠯᠦᠭ 诗")),
    (_parse_pairs("ᠪᠢᠴᠢᠪᠡ 写, ᠪᠢᠴᠢᠨ_ᠡ 写"), _parse_pairs("ᠵᠠᠬᠢᠳᠠᠯ 信, ᠰᠢᠯᠦᠭ 诗, ᠨᠡᠷ_ᠡ 名字")),
    (_parse_pairs("ᠢᠳᠡᠪᠡ 吃, ᠢᠳᠡᠨ_ᠡ 吃"), _parse_pairs("ᠮᠢᠬ_ᠠ 肉, ᠪᠤᠳᠠᠭ_ᠠ 饭, ᠠᠯᠢᠮ_ᠠ 苹果")),
    (_parse_pairs("ᠤᠤᠭᠤᠪᠠ 喝, ᠤᠤᠭᠤᠨ_ᠠ 喝"), _parse_pairs("ᠴᠠᠢ 茶, ᠰᠦ 牛奶, ᠤᠰᠤ 水")),
    (_parse_pairs("ᠦᠵᠡᠪᠡ 看, ᠦᠵᠡᠨ_ᠡ 看"), _parse_pairs("ᠺᠢᠨᠣ 电影, ᠵᠢᠷᠤᠭ 画, ᠨᠣᠮ 书")),
    (_parse_pairs("ᠠᠪᠤᠪᠠ 买, ᠠᠪᠤᠨ_ᠠ 买"), _parse_pairs("ᠮᠣᠷᠢ 马, ᠬᠣᠨᠢ 羊, ᠬᠤᠪᠴᠠᠰᠤ 衣服")),
]


class Example(NamedTuple):
    """A Mongolian line, and the dependency tree of each sentence of its Chinese translation."""

    source: str
    sentences: tuple[tuple[Word, ...], ...]

    @property
    def target(self) -> str:
        return "".join(word.text for sentence in self.sentences for word in sentence)


def _attach_accusative(noun: str) -> str:
    suffix = "ᠶᠢ" if noun[-1] in "ᠠᠡᠢᠣᠤᠥᠦ" else "ᠢ"
    return f"{noun}{NNBSP}{suffix}"


def _generate_sentence(rng: random.Random) -> tuple[str, tuple[Word, ...]]:
    """Return a random Mongolian sentence (SOV) and the tree of its Chinese translation (SVO)."""
    is_past = rng.random() < 0.5
    (past_form, nonpast_form), direct_objects = rng.choice(_VERBS)
    verb = past_form if is_past else nonpast_form
    subject, direct_object = rng.choice(_SUBJECTS), rng.choice(direct_objects)
    source_words = [subject.mongolian]
    # For each grammatical role, in Chinese word order: the word, and the role of its head.
    target_by_role = {"subject": (subject.chinese, "verb")}
    if rng.random() < 0.6:
        time_word = rng.choice(_PAST_TIME_WORDS if is_past else _NONPAST_TIME_WORDS)
        source_words.append(time_word.mongolian)
        target_by_role["time"] = time_word.chinese, "verb"
    if rng.random() < 0.5:
        location = rng.choice(_LOCATIONS)
        source_words.append(location.mongolian)
        target_by_role |= {
            "preposition": ("在", "location"),
            "location": (location.chinese, "verb"),
        }
    target_by_role["verb"] = verb.chinese, "root"
    if is_past:
        target_by_role["aspect"] = "了", "verb"
    if rng.random() < 0.4:
        possessor = rng.choice(_POSSESSORS)
        source_words += [possessor.mongolian, _attach_accusative(direct_object.mongolian)]
        target_by_role |= {
            "possessor": (possessor.chinese, "object"),
            "genitive": ("的", "possessor"),
        }
    else:
        source_words.append(direct_object.mongolian)
    target_by_role |= {"object": (direct_object.chinese, "verb"), "punctuation": ("。", "verb")}
    roles = ["root", *target_by_role]
    tree = tuple(Word(text, roles.index(head_role)) for text, head_role in target_by_role.values())
    return " ".join([*source_words, verb.mongolian]) + "᠃", tree


def generate_examples(example_count: int, seed: int = 0) -> list[Example]:
    """Generate `example_count` examples with distinct sources.

    Each draw has two sentences with probability 0.1, and otherwise one.
    """
    rng = random.Random(seed)
    example_by_source: dict[str, Example] = {}
    while len(example_by_source) < example_count:
        sentences = [_generate_sentence(rng) for _ in range(2 if rng.random() < 0.1 else 1)]
        source = " ".join(text for text, _ in sentences)
        example_by_source[source] = Example(source, tuple(tree for _, tree in sentences))
    examples = list(example_by_source.values())
    rng.shuffle(examples)
    return examples


def write_examples(examples: Sequence[Example], prefix: Path) -> None:
    """Write `prefix`.mn, `prefix`.zh and `prefix`.zh.conllu."""
    write_lines(Path(f"{prefix}.mn"), (example.source for example in examples))
    write_lines(Path(f"{prefix}.zh"), (example.target for example in examples))
    conllu_blocks = (
        format_conllu(sentence, origin="synthetic").removesuffix("\n")
        for example in examples
        for sentence in example.sentences
    )
    write_lines(Path(f"{prefix}.zh.conllu"), conllu_blocks)
