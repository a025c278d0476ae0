"""The LibreTranslate fields and the selection of a model, with scripted translators."""

from urllib.parse import urlencode

import pytest

from fairseq_syntax.server.routes import create_conversion_route, create_translation_route
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, OTHER_SCRIPT, TRADITIONAL
from tests.documents.catalog_samples import TMX
from tests.helpers.translators import create_scripted_translator
from tests.server.client import get_json, post_file, post_json, serve_routes, start_request

ORIGIN = "https://editor.example"


def create_route(hypotheses, script, **options):
    translator = create_scripted_translator(lambda _: hypotheses, script)
    return create_translation_route(translator, **options)


@pytest.fixture(scope="module")
def url(converter):
    routes = {
        (OTHER_SCRIPT[script], script): create_conversion_route(converter, script, [], False)
        for script in OTHER_SCRIPT
    }
    routes[CYRILLIC, CHINESE] = create_route(
        ["书", "本", "册"], CYRILLIC, memory={"Ус уув.": "喝了水。"}
    )
    with serve_routes(routes, "https://proxy.example/mt/", [f"{ORIGIN}:443/"]) as server_url:
        yield server_url


def translate(url, q, target="zh", **fields):
    status, body = post_json(url + "translate", {"q": q, "target": target, **fields})
    assert status == 200, body
    return body


@pytest.mark.parametrize(
    ("text", "source", "target", "script"),
    [
        *(("ᠨᠣᠮ ᠨᠣᠮ ᠨᠣᠮ\nном", s, "mn-Mong", TRADITIONAL) for s in ("auto", "mn", "mn-Cyrl")),
        ("ᠨᠣᠮ ᠨᠣᠮ ᠨᠣᠮ\nном", "mn-MN", "mn", TRADITIONAL),
        ("ном ном ном ᠨᠣᠮ", "auto", "mn_MN", CYRILLIC),
        ("这是一本很好的书 ном", "auto", "mn-Mong-CN", TRADITIONAL),
        ("ном", "mn", "mn", TRADITIONAL),
        ("ᠨᠣᠮ", "mn", "mn", CYRILLIC),
        ("Уул 2020-д <b>ном</b> уншив. " * 200, "mn", "mn-CN", TRADITIONAL),
    ],
    ids=range(9),
)
def test_conversion_equals_that_of_convert(url, converter, text, source, target, script):
    expected = "\n".join(converter.convert(text.split("\n"), script))
    assert translate(url, text, target, source=source)["translatedText"] == expected != text


def test_reply_names_the_lines_that_no_model_reads(url):
    text = "ном ном ном ном\nᠨᠣᠮ\n5\nhello world"
    body = translate(url, text)
    assert body["translatedText"] == "书\nᠨᠣᠮ\n5\nhello world"
    assert [(row["line"], row["source"]) for row in body["warnings"]] == [
        (2, "ᠨᠣᠮ"),
        (4, "hello world"),
    ]
    assert post_file(url, "a.txt", text, target="zh")[1]["warnings"] == body["warnings"]
    lines = post_json(url + "alternatives", {"q": text, "target": "zh"})[1]
    assert ["warning" in line for line in lines] == [False, True, False, True]
    assert translate(url, "ном", source="mn") == {"translatedText": "书"}


def test_each_line_goes_to_the_model_for_its_script():
    routes = {(script, CHINESE): create_route(script[0], script) for script in OTHER_SCRIPT}
    with serve_routes(routes) as server_url:
        assert translate(server_url, "ном ном\nᠨᠣᠮ")["translatedText"] == "c\nt"


def test_alternatives_have_the_shape_of_q(url):
    assert translate(url, "ном\n5", alternatives=2)["alternatives"] == ["本\n5", "册\n5"]
    assert translate(url, ["ном", "5"], alternatives="1")["alternatives"] == [["本"], []]
    assert post_json(url + "translate", {"q": "ном", "target": "zh", "alternatives": -1})[0] == 400


def test_memory_is_used_and_its_near_matches_are_reported(url):
    body = translate(url, "Ус уув.\nУс уув уу.", report=True)
    assert body["translatedText"] == "喝了水。\n书"
    assert [(row["line"], row["suggestion"]["target"]) for row in body["report"]] == [
        (2, "喝了水。")
    ]


def test_fields_may_be_in_the_query_string(url):
    query = urlencode({"q": ["ном", "ус"], "source": "mn-MN", "target": "zh-Hans-CN"}, doseq=True)
    assert post_json(f"{url}translate?{query}") == (200, {"translatedText": ["书", "书"]})
    assert post_json(f"{url}translate?{query}", {"q": "5"}) == (200, {"translatedText": "5"})


def test_whole_page_gets_a_layout_and_a_fragment_does_not(url):
    texts = ["<html><p>ном", "<p>ном"]
    page, fragment = translate(url, texts, "mn-Mong", format="html")["translatedText"]
    assert "vertical-lr" in page and fragment == "<p>ᠨᠣᠮ"
    body = translate(url, texts[0], "mn-Mong", format="html", keep_layout=True)
    assert body["translatedText"] == "<html><p>ᠨᠣᠮ"


def test_settings_and_specification_describe_the_server(url):
    assert get_json(url + "health") == (200, {"status": "ok"})
    settings = get_json(url + "frontend/settings")[1]
    assert {".docx", ".po"} < set(settings["supportedFilesFormat"])
    assert settings["language"]["target"]["code"] == "zh"
    for path, operations in get_json(url + "spec")[1]["paths"].items():
        response = start_request(url + path[1:], {}, method=next(iter(operations)).upper())
        assert response.getresponse().status in (200, 400)


@pytest.mark.parametrize("method", ["OPTIONS", "POST"])
@pytest.mark.parametrize("origin", [ORIGIN, "https://other.example", f"{ORIGIN}.org"])
def test_only_a_named_origin_may_read_a_response(url, method, origin):
    response = start_request(url + "translate", {}, method=method, Origin=origin).getresponse()
    expected = origin if origin == ORIGIN else None
    assert response.headers["Access-Control-Allow-Origin"] == expected


def test_proxy_host_is_accepted_and_names_the_download(url):
    assert post_json(url + "detect", {"q": "ном"}, Host="proxy.example")[0] == 200
    assert post_json(url + "detect", {"q": "ном"}, Host="other.example")[0] == 403
    file_url = post_file(url, "a.tmx", TMX, target="zh")[1]["translatedFileUrl"]
    path = file_url.removeprefix("https://proxy.example/mt/")
    assert start_request(url + path, method="GET").getresponse().read().count(b"MT!") == 1
    assert "pptx" in post_file(url, "a.pptx", "ном", target="zh")[1]["error"]
