import pytest
import srt

from tests.documents.rewriting import extract_texts, rewrite_data


def format_cues(*texts, interval=2):
    return "".join(
        f"{i + 1}\n00:00:{i * interval:02},000 --> 00:00:{i * interval + 1:02},900\n{text}\n\n"
        for i, text in enumerate(texts)
    )


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["Би ном", "уншив.", "Ус."], ["Би ном уншив.", "Ус."]),
        (["Би", "<i>ном</i>", "уншив"], ["Би ном уншив"]),
        (["Сайн уу,", "Бат?"], ["Сайн уу, Бат?"]),
        (["ᠪᠢ ᠨᠣᠮ", "ᠤᠩᠰᠢᠪᠠ᠃"], ["ᠪᠢ ᠨᠣᠮ ᠤᠩᠰᠢᠪᠠ᠃"]),
        (["Гарчиг", "Би уншив."], None),
        (["Би ном", "- ус."], None),
        (["ᠨᠣᠮ", "ᠤᠰᠤ", "ᠴᠠᠢ"], None),
    ],
)
def test_cues_of_one_sentence_are_one_segment(cues, expected):
    assert extract_texts("srt", format_cues(*cues)) == (expected or cues)


def test_long_pause_separates_cues():
    assert extract_texts("srt", format_cues("Би ном", "уншив.", interval=9)) == ["Би ном", "уншив."]


@pytest.mark.parametrize("output", ["我今天读了一本书。", "书。", "共3500万元。", "增长13.75%了。"])
def test_each_cue_has_text_and_no_amount_is_divided(output):
    result = rewrite_data(
        "srt", format_cues("Би өнөөдөр", "ном уншив."), lambda t: [output] * len(t)
    )
    first, second = (subtitle.content for subtitle in srt.parse(result))
    assert any(map(str.isalnum, first)) and any(map(str.isalnum, second))
    assert output in (first + second, first)
    assert all(amount in result for amount in ("3500万", "13.75%") if amount in output)
