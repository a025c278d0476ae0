"""The HTTP routes: the LibreTranslate API, the `/alternatives` extension and the web page."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import quote

from aiohttp import web

from fairseq_syntax.documents.formats import FORMAT_BY_SUFFIX, TEXT_FORMAT, detect_format
from fairseq_syntax.documents.source import DEFAULT_SYSTEM, SourceDocument
from fairseq_syntax.errors import InputError
from fairseq_syntax.mongolian.menksoft import detect_language_script
from fairseq_syntax.reports.page import find_mongolian_font, render_page
from fairseq_syntax.server import limits
from fairseq_syntax.server.access import AccessPolicy
from fairseq_syntax.server.admission import RequestLimiter
from fairseq_syntax.server.downloads import DownloadStore
from fairseq_syntax.server.fields import RequestFields
from fairseq_syntax.server.languages import AUTO, CODES, NAMES, parse_language_code
from fairseq_syntax.server.models import ModelRegistry
from fairseq_syntax.server.routes import MAX_ALTERNATIVES, RequestOptions
from fairseq_syntax.server.service import OutputLine, Task, TranslationService
from fairseq_syntax.server.specification import create_specification
from fairseq_syntax.text.scripts import CHINESE
from fairseq_syntax.translation.report import Flag, FlaggedSegment

_MAX_OPEN_FILES = 4  # A parsed file takes many times its size in memory.
_FRONTEND_TIMEOUT_MILLISECONDS = 500
_ROOT_TAG_PATTERN = re.compile(r"(?i)<html[\s>]")


def _parse_task(fields: RequestFields, should_list_spellings: bool = False) -> Task:
    options = RequestOptions(
        fields.get_count("alternatives", MAX_ALTERNATIVES),
        fields.get_boolean("report"),
        should_list_spellings,
        fields.get_corrections(),
    )
    codes = fields.get_string("source", AUTO), fields.get_string("target")
    source, target = map(parse_language_code, codes)
    return Task(source, target, options)


def _detect_language(text: str) -> dict[str, Any]:
    """Return the language of `text` as a LibreTranslate detection object."""
    script = detect_language_script(text)
    return {"language": CODES[script] if script else "und", "confidence": 100.0 if script else 0.0}


def _format_reports(task: Task, row_lists: Sequence[list[FlaggedSegment]]) -> dict[str, list[Any]]:
    """Return the response fields about the segments that need attention, for each text."""
    warning_lists = [
        [
            {
                "line": row.line,
                "source": row.source,
                "message": "left untranslated: no loaded model reads its script",
            }
            for row in rows
            if Flag.UNTRANSLATED in row.flags
        ]
        for rows in row_lists
    ]
    response_fields: dict[str, list[Any]] = (
        {"warnings": warning_lists} if any(warning_lists) else {}
    )
    if task.options.should_report:
        response_fields["report"] = [[row.to_json() for row in rows] for rows in row_lists]
    return response_fields


def _split_lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.split("\n")]


def _join_lines(text: str, output_lines: list[OutputLine]) -> list[str]:
    """Return the distinct outputs of `text`, best first, with its line endings."""
    endings = ["\r" if line.endswith("\r") else "" for line in text.split("\n")]
    outputs = (
        "\n".join(
            line.nbest[min(rank, len(line.nbest) - 1)] + ending
            for line, ending in zip(output_lines, endings, strict=True)
        )
        for rank in range(max(len(line.nbest) for line in output_lines))
    )
    return list(dict.fromkeys(outputs))


class RequestHandlers:
    def __init__(self, models: ModelRegistry, access: AccessPolicy) -> None:
        self._models, self._access, self.service = models, access, TranslationService(models)
        self.limiter, self.downloads = RequestLimiter(), DownloadStore()
        self._file_semaphore = asyncio.Semaphore(_MAX_OPEN_FILES)
        page_data = {
            "languages": models.list_languages(),
            "limitsMessage": limits.LIMITS_MESSAGE,
            "fileSuffixes": [*FORMAT_BY_SUFFIX],
        }
        self._page_html = render_page("serve", "fairseq-syntax", page_data, find_mongolian_font())

    def create_app(self) -> web.Application:
        app = web.Application(middlewares=[self._access.handle_request])
        app.add_routes(
            [
                web.post("/translate", self.handle_translate),
                web.post("/translate_file", self.handle_translate_file),
                web.post("/alternatives", self.handle_alternatives),
                web.post("/detect", self.handle_detect),
                web.post("/languages", self.handle_languages),
                web.get("/languages", self.handle_languages),
                web.get("/frontend/settings", self.handle_settings),
                web.get("/spec", self.handle_specification),
                web.get("/health", self.handle_health),
                web.get("/download_file/{key}", self.handle_download),
                web.get("/", self.handle_page),
            ]
        )
        return app

    async def _translate_texts(
        self, fields: RequestFields, task: Task, texts: list[str]
    ) -> list[tuple[list[str], list[FlaggedSegment]]]:
        """Return the outputs of each text, best first, and its report rows."""
        match fields.get_string("format", TEXT_FORMAT):
            case "html":
                # A fragment belongs to the client's page, which has its own layout.
                keep_layout = fields.get_boolean("keep_layout")
                sources = [
                    SourceDocument(
                        text.encode(),
                        "q",
                        keep_layout=keep_layout or not _ROOT_TAG_PATTERN.search(text),
                    )
                    for text in texts
                ]
                pages = await self.service.translate_documents(task, sources, "html")
                return [([page.decode()], rows) for page, rows in pages]
            case "text" | "":
                results = await self.service.translate_lines(task, list(map(_split_lines, texts)))
                return [
                    (_join_lines(text, lines), rows)
                    for text, (lines, rows) in zip(texts, results, strict=True)
                ]
        raise InputError("format must be text or html")

    async def handle_translate(self, request: web.Request) -> web.Response:
        async with self.limiter.admit(request) as fields:
            texts, task = fields.get_texts(), _parse_task(fields)
            results = await self._translate_texts(fields, task, texts)
        body: dict[str, list[Any]] = {"translatedText": [nbest[0] for nbest, _ in results]}
        if task.source == AUTO:
            body["detectedLanguage"] = list(map(_detect_language, texts))
        if task.options.alternative_count:
            body["alternatives"] = [nbest[1:] for nbest, _ in results]
        body |= _format_reports(task, [rows for _, rows in results])
        return web.json_response(
            body if fields.has_text_list else {key: values[0] for key, values in body.items()}
        )

    async def handle_translate_file(self, request: web.Request) -> web.Response:
        async with (
            self.limiter.admit(request, limits.MAX_FILE_BYTES) as fields,
            self._file_semaphore,
        ):
            upload, task = fields.get_upload(), _parse_task(fields)
            filename = PureWindowsPath(upload.filename).name
            languages = self._models.list_source_languages(task.source, task.target)
            source = SourceDocument(
                upload.data,
                filename,
                column=fields.get_string("column", "") or None,
                system=DEFAULT_SYSTEM
                if task.target == CHINESE or languages == ["Chinese"]
                else None,
                languages=languages,
                keep_layout=fields.get_boolean("keep_layout"),
                target_script=self._models.find_target_script(task.source, task.target),
            )
            ((content, rows),) = await self.service.translate_documents(
                task, [source], detect_format(Path(filename))
            )
            key = self.downloads.add(filename, content)
        return web.json_response(
            {"translatedFileUrl": f"{self._access.get_base_url(request)}/download_file/{key}"}
            | {name: values[0] for name, values in _format_reports(task, [rows]).items()}
        )

    async def handle_download(self, request: web.Request) -> web.Response:
        if (download := self.downloads.get(request.match_info["key"])) is None:
            raise web.HTTPNotFound(reason="The download has expired; upload the file again")
        filename = quote(f"translated-{download.filename}", safe="", errors="replace")
        return web.Response(
            body=download.content,
            headers={
                "Content-Disposition": f"attachment; filename*=UTF-8''{filename}",
                "X-Content-Type-Options": "nosniff",
            },
        )

    async def handle_alternatives(self, request: web.Request) -> web.Response:
        """Return the output of `convert --alternatives`. This extends the LibreTranslate API."""
        async with self.limiter.admit(request) as fields:
            task = _parse_task(fields, should_list_spellings=True)
            source_lines = _split_lines("\n".join(fields.get_texts()))
            ((lines, rows),) = await self.service.translate_lines(task, [source_lines])
        body = [{"text": line.nbest[0], "alternatives": line.spellings} for line in lines]
        for warning in _format_reports(task, [rows]).get("warnings", [[]])[0]:
            body[warning["line"] - 1]["warning"] = warning["message"]
        return web.json_response(body)

    async def handle_detect(self, request: web.Request) -> web.Response:
        async with self.limiter.admit(request) as fields:
            return web.json_response([_detect_language("\n".join(fields.get_texts()))])

    async def handle_languages(self, _: web.Request) -> web.Response:
        return web.json_response(self._models.list_languages())

    async def handle_settings(self, _: web.Request) -> web.Response:
        targets = {code for row in self._models.list_languages() for code in row["targets"]}
        target = next(name for name in reversed(CODES) if CODES[name] in targets)
        return web.json_response(
            {
                "apiKeys": False,
                "keyRequired": False,
                "suggestions": False,
                "charLimit": limits.MAX_CHARACTERS,
                "frontendTimeout": _FRONTEND_TIMEOUT_MILLISECONDS,
                "filesTranslation": True,
                "supportedFilesFormat": [*FORMAT_BY_SUFFIX],
                "language": {
                    "source": {"code": AUTO, "name": NAMES[AUTO]},
                    "target": {"code": CODES[target], "name": NAMES[target]},
                },
            }
        )

    async def handle_specification(self, _: web.Request) -> web.Response:
        return web.json_response(create_specification())

    async def handle_health(self, _: web.Request) -> web.Response:
        self.limiter.require_running()
        return web.json_response({"status": "ok"})

    async def handle_page(self, _: web.Request) -> web.Response:
        return web.Response(text=self._page_html, content_type="text/html")
