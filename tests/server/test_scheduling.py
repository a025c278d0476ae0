"""Turns, cancellation and stalled uploads. Events decide the order, so no test measures time."""

from queue import Queue
from threading import Event, Semaphore

import pytest

from fairseq_syntax import InputError
from fairseq_syntax.server import limits
from fairseq_syntax.server.batcher import MAX_BATCH_COST, Batcher
from fairseq_syntax.server.routes import Output, Route
from fairseq_syntax.server.splitting import split_text
from tests.server.client import get_json, post_json, read_response, serve_routes, start_request

SENTENCES = [f"Ном {index} уншив." for index in range(5000)]
MEDIUM_TEXT = "цай " * 1000


@pytest.fixture
def stepped_server():
    """Yield the URL, a queue of the started batches, and a semaphore that finishes one.

    The batch of the text ус is neither listed nor blocked.
    """
    batches, permits = Queue(), Semaphore(0)

    def run_batch(texts):
        if texts != ["ус"]:
            batches.put(texts)
            permits.acquire()
        return [Output.from_text(text.upper()) for text in texts]

    route = Route("chinese", bool, lambda _: run_batch, "".join, 1.0)
    with serve_routes({("cyrillic", "chinese"): route}) as url:
        yield url, batches, permits
        permits.release(10_000)


@pytest.fixture
def submitted_jobs(monkeypatch):
    """Return a queue that receives the texts of each job after it is submitted."""
    jobs, submit = Queue(), Batcher.submit

    def record_job(batcher, batch_function, texts, cost):
        future = submit(batcher, batch_function, texts, cost)
        jobs.put(texts)
        return future

    monkeypatch.setattr(Batcher, "submit", record_job)
    return jobs


def wait_for_event_loop(url):
    """Return after the server has handled what was sent to it before."""
    for _ in range(3):
        get_json(url + "health")


@pytest.mark.parametrize(
    "fields",
    [
        {"q": "\n".join(SENTENCES)},
        {"q": " ".join(SENTENCES)},
        {"q": " ".join(SENTENCES).replace(".", "")},
        {"q": SENTENCES},
        {"q": "<p>".join(SENTENCES), "format": "html"},
    ],
    ids=["lines", "paragraph", "one sentence", "list", "html"],
)
def test_short_request_does_not_wait_and_longer_ones_take_turns(
    stepped_server, fields, submitted_jobs
):
    url, batches, permits = stepped_server
    long_request = start_request(url + "translate", fields | {"target": "zh"})
    assert sum(map(len, batches.get(timeout=60))) <= MAX_BATCH_COST
    assert post_json(url + "translate", {"q": "ус", "target": "zh"})[1]["translatedText"] == "УС"
    medium_request = start_request(url + "translate", {"q": MEDIUM_TEXT, "target": "zh"})
    while submitted_jobs.get(timeout=60) != [MEDIUM_TEXT]:
        pass
    permits.release()
    assert batches.get(timeout=60)[0] == MEDIUM_TEXT
    permits.release(10_000)
    assert read_response(medium_request)[1]["translatedText"] == MEDIUM_TEXT.upper()
    assert str(read_response(long_request)[1]["translatedText"]).upper() == str(fields["q"]).upper()


@pytest.mark.parametrize("text_format", ["text", "html"])
def test_work_stops_when_the_client_disconnects(stepped_server, text_format):
    url, batches, permits = stepped_server
    fields = {"q": "\n".join(SENTENCES), "target": "zh", "format": text_format}
    connection = start_request(url + "translate", fields)
    batches.get(timeout=60)
    connection.close()
    wait_for_event_loop(url)
    permits.release(10_000)
    assert post_json(url + "translate", {"q": MEDIUM_TEXT, "target": "zh"})[0] == 200
    assert list(batches.queue) == [[MEDIUM_TEXT]]


@pytest.mark.parametrize("content_type", ["application/json", "multipart/form-data; boundary=x"])
def test_stalled_upload_times_out(stepped_server, monkeypatch, content_type):
    monkeypatch.setattr(limits, "UPLOAD_TIMEOUT_SECONDS", 0.1)
    url = stepped_server[0] + "translate_file"
    assert post_json(url, b"--x\r\n", content_type, **{"Content-Length": "1000"})[0] == 408


def test_received_bytes_are_limited_except_for_small_requests(stepped_server, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PENDING_BYTES", 150_000)
    url, batches, _ = stepped_server
    large_body = {"q": "ном", "target": "zh", "padding": " " * 149_900}
    connection = start_request(url + "translate", large_body)
    batches.get(timeout=60)
    assert post_json(url + "detect", large_body)[0] == 429
    assert post_json(url + "detect", {"q": "ном" * 100})[0] == 200
    connection.close()


def create_blocked_batcher():
    batcher, started, unblocked = Batcher(), Event(), Event()
    batcher.submit(lambda _: [(started.set(), unblocked.wait())], [""], 0)
    started.wait()
    return batcher, unblocked


def test_pending_jobs_share_a_batch_and_an_error_fails_only_its_job():
    batches, (batcher, unblocked) = [], create_blocked_batcher()

    def process_batch(texts):
        batches.append(texts)
        if "bad" in texts:
            raise InputError("bad")
        return texts

    first, bad, last = (batcher.submit(process_batch, [text], 1) for text in ("a", "bad", "c"))
    unblocked.set()
    assert (first.result(), str(bad.exception()), last.result()) == (["a"], "bad", ["c"])
    assert batches[0] == ["a", "bad", "c"]


def test_stream_of_short_jobs_does_not_starve_a_long_one():
    batcher, unblocked = create_blocked_batcher()
    short_batches = []

    def run_short_batch(texts):
        short_batches.append(texts)
        if len(short_batches) < 1000:
            batcher.submit(run_short_batch, texts, MAX_BATCH_COST / 10)
        return texts

    long_job = batcher.submit(lambda _: [len(short_batches)], [""], MAX_BATCH_COST)
    batcher.submit(run_short_batch, [""], MAX_BATCH_COST / 10)
    unblocked.set()
    assert 1 <= long_job.result()[0] <= 20


@pytest.mark.parametrize(
    ("unit", "amount"),
    [("ном хоёр зуун тавин сая ус ", "хоёр зуун тавин сая"), ("书三千五百万元水", "三千五百万")],
)
def test_long_sentence_is_not_split_inside_an_amount(unit, amount):
    for max_length in range(60, 90):
        pieces = list(split_text(unit * 30, max_length))
        assert "".join(pieces) == unit * 30 and max(map(len, pieces)) <= max_length
        assert sum(piece.count(amount) for piece in pieces) == 30
