"""Measure the overhead of `serve` and of document translation, relative to `Translator`.

python -m benchmarks.serving MODEL TEXT.mn
"""

import asyncio
import math
import re
import subprocess
import tempfile
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterable
from functools import partial
from http import HTTPStatus
from itertools import batched, cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import aiohttp
import docx
import psutil

from benchmarks.timing import build_cli_command, time_call
from fairseq_syntax import Translator
from fairseq_syntax.io.reading import iter_chunks, read_lines
from fairseq_syntax.runtime.hardware import tune_process
from fairseq_syntax.server.limits import MAX_CHARACTERS

_CLIENT_COUNT = 16
_RUN_COUNT = 3
_LONG_REQUEST_CHARACTERS = 99_000
_PROBE_INTERVAL_SECONDS = 0.3
_WORDS_PER_PAGE = 400
_PAGE_COUNT = 200
_FIRST_REQUEST_ID = 10**6
_INVALID_REQUEST_INTERVAL = 20
_INVALID_REQUEST_BODIES = (
    {"q": 5},
    {"q": "ном", "target": "fr"},
    {"q": "a" * (MAX_CHARACTERS + 1), "target": "zh"},
)


class TimedResponse(NamedTuple):
    latency_seconds: float
    status_code: int
    translation: str


async def send_requests(
    url: str, request_bodies: Iterable[object], client_count: int
) -> list[TimedResponse]:
    """Post `request_bodies` from `client_count` concurrent clients; return responses in order."""
    pending_requests, response_by_index = enumerate(request_bodies), {}

    async def run_client(session: aiohttp.ClientSession) -> None:
        for request_index, request_body in pending_requests:
            start_time = time.perf_counter()
            async with session.post(f"{url}translate", json=request_body) as response:
                translation = (await response.json()).get("translatedText", "")
            response_by_index[request_index] = TimedResponse(
                time.perf_counter() - start_time, response.status, translation
            )

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(run_client(session) for _ in range(client_count)))
    return [response_by_index[request_index] for request_index in sorted(response_by_index)]


def build_request_bodies(lines: Iterable[str]) -> list[object]:
    return [{"q": line, "source": "mn", "target": "zh"} for line in lines]


def benchmark_server(url: str, translator: Translator, lines: list[str]) -> None:
    """Print the throughput and single-line latency of the server at `url` and of `translator`."""

    def request_translations(source_lines: list[str], client_count: int) -> list[TimedResponse]:
        return asyncio.run(send_requests(url, build_request_bodies(source_lines), client_count))

    translator_seconds, server_seconds = [], []
    for _ in range(_RUN_COUNT):
        translator_seconds.append(time_call(partial(translator.translate, lines)))
        server_seconds.append(time_call(partial(request_translations, lines, _CLIENT_COUNT)))
    print(
        f"Lines per second: Translator {len(lines) / min(translator_seconds):.0f}, "
        f"{_CLIENT_COUNT} clients {len(lines) / min(server_seconds):.0f}"
    )
    translator_latencies: list[float] = []
    server_latencies: list[float] = []
    for chunk in iter_chunks(lines, 10):  # interleaved, because CPU speed varies over time
        translator_latencies += [time_call(partial(translator.translate, [line])) for line in chunk]
        server_latencies += [
            response.latency_seconds for response in request_translations(chunk, 1)
        ]
    overhead_seconds = median(
        server_latency - translator_latency
        for server_latency, translator_latency in zip(
            server_latencies, translator_latencies, strict=True
        )
    )
    print(
        f"Latency of one line: Translator {1000 * median(translator_latencies):.1f} ms, "
        f"one client {1000 * overhead_seconds:+.1f} ms"
    )


def benchmark_fairness(url: str, lines: list[str]) -> None:
    """Print the latency of three words, sent repeatedly beside one request of the maximum size."""

    async def measure_latencies(long_text: str) -> tuple[float, list[float]]:
        long_request = asyncio.create_task(send_requests(url, build_request_bodies([long_text]), 1))
        latencies = []
        for line in cycle(lines):
            if (await asyncio.wait([long_request], timeout=_PROBE_INTERVAL_SECONDS))[0]:
                break
            request_bodies = build_request_bodies([" ".join(line.split(" ")[:3])])
            latencies.append((await send_requests(url, request_bodies, 1))[0].latency_seconds)
        return long_request.result()[0].latency_seconds, latencies

    unique_lines = [f"{index} {line}" for index, line in zip(range(10_000), cycle(lines))]
    for name, separator in ("many lines", "\n"), ("one line", " "):
        long_text = separator.join(unique_lines)[:_LONG_REQUEST_CHARACTERS]
        long_seconds, latencies = asyncio.run(measure_latencies(long_text))
        print(
            f"Beside {len(long_text):,} characters in {name} ({long_seconds:.1f} s), three words: "
            f"median {median(latencies):.2f} s, maximum {max(latencies):.2f} s of {len(latencies)}"
        )


def run_load_test(
    url: str, server_process: psutil.Process, lines: list[str], request_count: int
) -> None:
    """Send `request_count` requests, and print status codes, memory use and rejection latency.

    Each valid request has a unique id in its text, which its translation must contain. One request
    in `_INVALID_REQUEST_INTERVAL` is invalid.
    """
    request_bodies = build_request_bodies(
        f"{' '.join(line.split(' ')[:3])} {_FIRST_REQUEST_ID + request_index}"
        for request_index, line in zip(range(request_count), cycle(lines))
    )
    invalid_count = len(request_bodies[::_INVALID_REQUEST_INTERVAL])
    request_bodies[::_INVALID_REQUEST_INTERVAL] = islice(
        cycle(_INVALID_REQUEST_BODIES), invalid_count
    )
    responses, resident_megabytes = [], []
    for chunk in batched(request_bodies, math.ceil(request_count / 4)):
        responses += asyncio.run(send_requests(url, chunk, _CLIENT_COUNT))
        resident_megabytes.append(server_process.memory_info().rss // 2**20)
    mismatch_count = sum(
        str(_FIRST_REQUEST_ID + request_index) not in response.translation
        for request_index, response in enumerate(responses)
        if request_index % _INVALID_REQUEST_INTERVAL
    )
    status_counts = Counter(response.status_code for response in responses)
    print(f"Status codes: {dict(status_counts)}; lost or mismatched responses: {mismatch_count}")
    print(f"Resident memory after each quarter of the requests, MB: {resident_megabytes}")
    rejection_seconds = median(
        response.latency_seconds
        for response in responses
        if response.status_code == HTTPStatus.CONTENT_TOO_LARGE
    )
    print(f"Latency of rejecting an oversized request: {1000 * rejection_seconds:.1f} ms")


def benchmark_docx(translator: Translator, lines: list[str]) -> None:
    """Print the time to translate a Word document, and to translate its paragraphs as plain text.

    Each paragraph is unique, and is split into text runs of about 30 characters. In every fifth
    paragraph, the second run is bold.
    """
    word_count = len(" ".join(lines).split(" "))
    paragraph_count = _PAGE_COUNT * _WORDS_PER_PAGE * len(lines) // word_count
    paragraph_texts = [
        f"{line} {paragraph_index}"
        for paragraph_index, line in zip(range(paragraph_count), cycle(lines))
    ]
    document = docx.Document()
    for paragraph_index, paragraph_text in enumerate(paragraph_texts):
        paragraph = document.add_paragraph()
        for run_index, run_text in enumerate(re.findall(r".{1,30}\S* ?", paragraph_text)):
            is_bold = paragraph_index % 5 == 0 and run_index == 1
            paragraph.add_run(run_text).bold = True if is_bold else None
    with tempfile.TemporaryDirectory() as temporary_directory:
        input_path, output_path = f"{temporary_directory}/a.docx", f"{temporary_directory}/b.docx"
        document.save(input_path)
        translate_docx = partial(translator.translate_document, input_path, output_path)
        text_seconds, docx_seconds = [], []
        for _ in range(_RUN_COUNT):
            text_seconds.append(time_call(partial(translator.translate, paragraph_texts)))
            docx_seconds.append(time_call(translate_docx))
    print(
        f"{_PAGE_COUNT} pages: plain text {min(text_seconds):.1f} s, Word {min(docx_seconds):.1f} s"
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="model directory")
    parser.add_argument("text", type=Path, help="file of source sentences")
    parser.add_argument("--requests", type=int, default=20_000, help="load test request count")
    args = parser.parse_args()
    tune_process()
    translator, lines = Translator.load(args.model), list(read_lines(args.text))
    command = build_cli_command("serve", args.model, "--port", 0)
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server_process:
        try:
            url = server_process.stderr.readline().split()[-1]
            # This runs first, because memory that a large request has freed would hide growth.
            run_load_test(url, server_process, lines, args.requests)
            benchmark_server(url, translator, lines)
            benchmark_fairness(url, lines)
        finally:
            server_process.kill()
    benchmark_docx(translator, lines)


if __name__ == "__main__":
    main()
