from itertools import product

import numpy as np
import pytest

from fairseq_syntax.conversion.kneser_ney import KneserNeyModel
from fairseq_syntax.conversion.rescoring import Rescorer
from fairseq_syntax.kernels import graphones
from fairseq_syntax.mongolian.romanization import from_latin


def test_bigram_probability_equals_kneser_ney_formula():
    model = KneserNeyModel(np.array([[1, 2], [1, 0], [1, 2]]), 2)
    discount, base_probability = 0.85, 1e-4

    def compute_unigram_probability(continuation_count):
        """`continuation_count` is the number of the four distinct bigrams that end in the token."""
        return (continuation_count - discount) / 4 + discount * 3 / 4 * base_probability

    first_token_probability = (3 - discount) / 3 + discount * 1 / 3 * compute_unigram_probability(1)
    end_token_probability = (1 - discount) / 3 + discount * 2 / 3 * compute_unigram_probability(2)
    assert model.compute_log_probabilities(np.array([[1, 0]])) == pytest.approx(
        [np.log(first_token_probability * end_token_probability)]
    )


def test_graphone_alignment_recovers_letter_mapping():
    targets_by_letter = {1: [7], 2: [8, 9], 3: []}
    words = list(product(targets_by_letter, repeat=4))
    target_words = [
        [target for source in word for target in targets_by_letter[source]] for word in words
    ]
    padded_ids = np.array(words), np.array([row + [0] * (8 - len(row)) for row in target_words])
    probabilities = graphones.estimate_graphone_probabilities(*padded_ids)
    radix = graphones.GRAPHONE_RADIX
    expected_graphones = {1: radix + 7, 2: (2 * radix + 8) * radix + 9, 3: 3}
    assert graphones.align_graphones(*padded_ids, probabilities).tolist() == [
        [expected_graphones[letter] for letter in word] for word in words
    ]
    assert graphones.align_graphones(
        np.array([[1]]), np.array([[7, 7, 7, 7]]), probabilities
    ).tolist() == [[-1]]


def test_rescorer_prefers_lexicon_stem_and_ignores_vowel_homoglyphs():
    lexicon_pairs = [
        ("нүд", from_latin("nidu")),
        ("нүдний", from_latin("nidun-u")),
        ("нүх", from_latin("nuhe")),
        ("ном", from_latin("nqm")),
    ]
    correct_score, incorrect_score = Rescorer(lexicon_pairs, "traditional")(
        [("нүдн", from_latin(spelling)) for spelling in ("nidun", "nudun")]
    )
    assert correct_score > incorrect_score
    reverse_rescorer = Rescorer([pair[::-1] for pair in lexicon_pairs], "cyrillic")
    assert len(set(reverse_rescorer([(from_latin("nqm"), "ном"), (from_latin("nvm"), "ном")]))) == 1
