import http.client
import json
import os
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from libretranslatepy import LibreTranslateAPI

from fairseq_syntax import Translator
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.server import downloads, limits
from tests.documents.samples import create_sample, read_archive_parts
from tests.helpers.commands import BIN_DIRECTORY, COLD_START_ENVIRONMENT, read_file_lines
from tests.server.client import get_json, post_file, post_json, read_response, start_request


@pytest.fixture(scope="module")
def server_url(model_directory, converter_directory, reverse_model_directory):
    argv = [
        BIN_DIRECTORY / "fairseq-syntax",
        "serve",
        model_directory,
        converter_directory,
        reverse_model_directory,
        "--port",
        "0",
    ]
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        subprocess.Popen(
            argv, env=os.environ | COLD_START_ENVIRONMENT, stderr=subprocess.PIPE, text=True
        ) as server,
    ):
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
        finally:
            server.kill()
        assert "Traceback" not in server.stderr.read()


def test_libretranslate_client_is_compatible(server_url, translator):
    client = LibreTranslateAPI(server_url)
    (expected,) = translator.translate([from_latin("bi nqm vNsiba᠃")])
    for text, source_code in (from_latin("bi nqm vNsiba᠃"), "mn"), ("Би ном уншив.", "auto"):
        assert client.translate(f"{text}\r\n\n5", source_code, "zh") == f"{expected}\r\n\n5"
    assert client.translate("ном", "mn-Cyrl", "mn-Mong") == "ᠨᠣᠮ"
    assert client.detect("ᠨᠣᠮ") == [{"language": "mn-Mong", "confidence": 100}]
    targets_by_code = {language["code"]: language["targets"] for language in client.languages()}
    assert targets_by_code["mn-Cyrl"] == ["mn-Mong", "zh"] and "zh" in targets_by_code["mn"]


def test_chinese_text_and_tables_are_translated(server_url, reverse_model_directory):
    (expected,) = Translator.load(reverse_model_directory).translate(["我喝了茶。"])
    client = LibreTranslateAPI(server_url)
    assert client.translate("我喝了茶。", "auto", "mn") == expected
    assert "mn-Mong" in {row["code"]: row["targets"] for row in client.languages()}["zh"]
    _, response_body = post_file(server_url, "a.csv", "1,我喝了茶。\n", target="mn-Mong")
    with urlopen(response_body["translatedFileUrl"]) as response:
        assert response.read().decode() == f"1,{expected}\n"


def test_text_of_a_page_is_not_parsed_as_markup(server_url):
    text = "&lt;code&gt;ном&lt;/code&gt;"
    request_body = {"q": text, "target": "mn-Mong", "format": "html"}
    _, response_body = post_json(server_url + "translate", request_body)
    assert response_body["translatedText"] == text.replace("ном", "ᠨᠣᠮ")


def test_translate_accepts_html_and_a_list_of_texts(server_url):
    request_body = {"q": ["<b id='ус'>ном</b>", "5"], "target": "mn-Mong", "format": "html"}
    _, response_body = post_json(server_url + "translate", request_body)
    assert response_body["translatedText"] == ["<b id='ус'>ᠨᠣᠮ</b>", "5"]
    assert response_body["detectedLanguage"][0]["language"] == "mn-Cyrl"


@pytest.mark.parametrize(
    ("body", "expected_status"),
    [
        (b"{", 400),
        (b"[" * 100_000, 400),
        (b'{"q": "\\ud800", "target": "zh"}', 400),
        ({"q": 5, "target": "zh"}, 400),
        ({"q": "ном"}, 400),
        ({"q": "ном", "target": "fr"}, 400),
        ({"q": "书", "source": "zh", "target": "mn-Cyrl"}, 400),
        ({"q": "ном", "target": "zh", "format": "pdf"}, 400),
        ({"q": "a" * (limits.MAX_CHARACTERS + 1), "target": "zh"}, 413),
    ],
    ids=range(9),
)
def test_invalid_request_returns_a_json_error(server_url, body, expected_status):
    status, response_body = post_json(server_url + "translate", body)
    assert (status, list(response_body)) == (expected_status, ["error"])


def test_declared_size_is_checked_but_reserves_nothing(server_url):
    def send_headers(content_length):
        connection = http.client.HTTPConnection(urlsplit(server_url).netloc)
        connection.request(
            "POST",
            "/translate_file",
            None,
            {"Content-Length": str(content_length), "Content-Type": "application/json"},
        )
        return connection

    assert send_headers(limits.MAX_FILE_BYTES + 1).getresponse().status == 413
    stalled_connections = [send_headers(limits.MAX_FILE_BYTES) for _ in range(4)]
    assert post_json(server_url + "detect", {"q": "ном" * 30_000})[0] == 200
    for connection in stalled_connections:
        connection.sock.shutdown(socket.SHUT_RDWR)
    assert post_json(server_url + "detect", {"q": "ном"}, Host="example.org")[0] == 403


def test_concurrent_requests_receive_their_own_translations(
    server_url, translator, corpus_directory
):
    sources = read_file_lines(corpus_directory / "test.mn")

    def translate_line(line):
        return post_json(server_url + "translate", {"q": line, "target": "zh"})[1]["translatedText"]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(translate_line, sources * 3)) == translator.translate(sources) * 3


def test_flags_apply_and_sigterm_finishes_the_request_in_flight(
    model_directory, converter_directory, tmp_path
):
    tables = {"glossary": "ᠨᠣᠮ\t典籍", "memory": "Ус уув.\t饮水。", "corrections": "уул\tᠤᠤᠯ"}
    argv = [BIN_DIRECTORY / "fairseq-syntax", "serve", model_directory, converter_directory]
    for name, row in tables.items():
        (tmp_path / f"{name}.tsv").write_text(row)
        argv += [f"--{name}", tmp_path / f"{name}.tsv"]
    environment = os.environ | COLD_START_ENVIRONMENT
    argv += ["--mvs", "--port", "0"]
    with subprocess.Popen(argv, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            _, body = post_json(url + "translate", {"q": "уулын", "target": "mn-Mong"})
            assert body["translatedText"] == from_latin("vvl_vn")
            payload = json.dumps({"q": ["Ус уув.", "Би ном уншив."], "target": "zh"}).encode()
            connection = start_request(url + "translate", **{"Content-Length": str(len(payload))})
            assert get_json(url + "health")[0] == 200
            server.terminate()
            assert any("Stopping" in line for line in server.stderr)
            assert get_json(url + "health")[0] == post_json(url + "detect", {"q": ""})[0] == 503
            connection.send(payload)
            stored, translated = read_response(connection)[1]["translatedText"]
            assert stored == "饮水。" and "典籍" in translated
            assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()


def test_downloads_are_evicted_by_size_and_age(monkeypatch):
    monkeypatch.setattr(downloads, "MAX_TOTAL_BYTES", 5)
    store = downloads.DownloadStore()
    first_key, second_key = store.add("a", b"123"), store.add("b", b"456")
    assert (store.get(first_key), store.get(second_key).content) == (None, b"456")
    monkeypatch.setattr(downloads, "MAX_AGE_SECONDS", -1)
    assert store.get(second_key) is None


@pytest.mark.parametrize("width", [1280, 380])
def test_page_converts_text_and_exports_selected_spellings_as_corrections(
    open_page, server_url, converter, width
):
    with open_page(server_url, width) as page:
        page.select_option("#target", "mn-Mong")
        page.fill("#input", "Уул <img src=x>\nном")
        page.click(".ambiguous")
        assert page.inner_text("#output").split() == [from_latin("agvla"), "<img", "src=x>", "ᠨᠣᠮ"]
        assert page.evaluate("getComputedStyle(output).writingMode") == "vertical-lr"
        page.locator("#alternatives button").last.click()
        with page.expect_download() as download:
            page.click("#corrections a")
        assert page.inner_text(".ambiguous") == from_latin("vvl")
        assert converter.convert(["уулын"], "latin", corrections=download.value.path()) == [
            "vvl-vn"
        ]


def test_page_renders_the_text_after_an_acronym(open_page, server_url):
    with open_page(server_url) as page:
        page.select_option("#target", "mn-Mong")
        page.fill("#input", "Уул 2020-д АНУ-д ном уул.")
        assert page.locator(".ambiguous").nth(1).bounding_box()["height"] > 20


def test_page_translates_an_uploaded_file(open_page, server_url):
    with open_page(server_url) as page:
        upload = {
            "name": "ном.docx",
            "mimeType": "application/zip",
            "buffer": create_sample("docx"),
        }
        page.set_input_files("input[type=file]", upload)
        with page.expect_download() as download:
            page.click("#status a")
        assert download.value.suggested_filename == "translated-ном.docx"
        assert (
            "读"
            in read_archive_parts(download.value.path().read_bytes())["word/document.xml"].decode()
        )
