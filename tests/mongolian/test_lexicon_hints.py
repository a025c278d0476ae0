from fairseq_syntax.mongolian.character_tokenizer import CharacterTokenizer
from fairseq_syntax.mongolian.lexicon_hints import CHANNEL_BITS, ExampleRetriever
from fairseq_syntax.mongolian.romanization import from_latin, to_latin
from fairseq_syntax.text.vocabulary import Vocabulary

SYMBOLS = ["<s>", "<pad>", "</s>", "<unk>", *"номыгусш", *"nqmvis-"]
TOKENIZER = CharacterTokenizer(Vocabulary(SYMBOLS, [1] * len(SYMBOLS)))
LEXICON_PAIRS = [
    ("ном", from_latin("nqm")),
    ("номыг", from_latin("nqm-i")),
    ("нум", from_latin("nvmv")),
    ("ус", from_latin("vsv")),
]


def decode_channels(retriever, word, gold_pair=None):
    """Return `word`, then for each hint its source (only the differing letters) and target."""
    (packed_ids,) = retriever.encode_words([word], [gold_pair] if gold_pair else None)
    channel_ids = [
        (packed_ids >> (CHANNEL_BITS * channel)) & (2**CHANNEL_BITS - 1)
        for channel in range(1 + 2 * retriever.hint_count)
    ]
    return [
        to_latin(text) if text > "\u1000" else text
        for text in map(TOKENIZER.decode_ids, channel_ids)
    ]


def test_hints_have_longest_common_prefix():
    retriever = ExampleRetriever(LEXICON_PAIRS, TOKENIZER, TOKENIZER, 2)
    assert decode_channels(retriever, "номын") == ["номын", "г", "nqm-i", "", "nqm"]
    assert decode_channels(retriever, "усыг") == ["усыг", "", "vsv", "", ""]


def test_hints_exclude_source_and_target_of_gold_pair():
    retriever = ExampleRetriever(
        [*LEXICON_PAIRS, ("ном", from_latin("nqmv")), ("номм", from_latin("nqm"))],
        TOKENIZER,
        TOKENIZER,
        2,
    )
    assert decode_channels(retriever, "ном", gold_pair=LEXICON_PAIRS[0])[2::2] == ["nqm-", "nvmv"]


def test_vowel_homoglyphs_retrieve_same_hints():
    retriever = ExampleRetriever([pair[::-1] for pair in LEXICON_PAIRS], TOKENIZER, TOKENIZER, 1)
    assert (
        decode_channels(retriever, from_latin("nvm-v"))[2]
        == decode_channels(retriever, from_latin("nqm-v"))[2]
        == "номыг"
    )


def test_out_of_vocabulary_character_is_replaced_or_removed():
    assert decode_channels(ExampleRetriever([], TOKENIZER, TOKENIZER, 0), "щум") == ["шум"]
    assert TOKENIZER.replace_unknown_characters(from_latin("nq'm")) == from_latin("nqm")
