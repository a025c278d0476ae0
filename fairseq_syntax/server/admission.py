"""The admission of requests: their bodies are received and counted before any work starts."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from fairseq_syntax.errors import InputError
from fairseq_syntax.server import limits
from fairseq_syntax.server.fields import RequestFields, Upload

_BODY_ERROR_MESSAGE = "the request body must be a JSON object or form data, in UTF-8"
_BUSY_MESSAGE = f"The server is busy; try again. {limits.LIMITS_MESSAGE}"
_CHUNK_BYTES = 2**16


class RequestLimiter:
    """A limit on the number of pending requests, and on the bytes that they have really sent.

    A request that only declares a size, or stalls before its end, takes no other client's turn.
    """

    def __init__(self) -> None:
        self._received_bytes: dict[object, int] = {}  # for each request in flight
        self._queued_count = 0
        self.is_draining = False

    @property
    def is_idle(self) -> bool:
        return not self._received_bytes

    def require_running(self) -> None:
        if self.is_draining:
            raise web.HTTPServiceUnavailable(reason="The server is stopping")

    def _count_bytes(self, key: object, byte_count: int, max_bytes: int) -> None:
        self._received_bytes[key] = byte_count
        if byte_count > max_bytes:
            raise web.HTTPRequestEntityTooLarge(max_bytes, byte_count)
        if (
            byte_count > limits.SMALL_BODY_BYTES
            and sum(self._received_bytes.values()) > limits.MAX_PENDING_BYTES
        ):
            raise web.HTTPTooManyRequests(reason=_BUSY_MESSAGE)

    async def _receive_fields(
        self, request: web.Request, key: object, max_bytes: int
    ) -> RequestFields:
        loop = asyncio.get_running_loop()
        start_time = loop.time()

        async def read_chunks(read_chunk: Callable[[int], Awaitable[bytes]]) -> bytes:
            chunks = []
            while chunk := await read_chunk(_CHUNK_BYTES):
                chunks.append(chunk)
                self._count_bytes(key, byte_count := request.content.total_bytes, max_bytes)
                earned_time = start_time + byte_count / limits.MIN_UPLOAD_BYTES_PER_SECOND
                timeout.reschedule(min(loop.time(), earned_time) + limits.UPLOAD_TIMEOUT_SECONDS)
            return b"".join(chunks)

        async with asyncio.timeout(limits.UPLOAD_TIMEOUT_SECONDS) as timeout:
            if request.content_type == "multipart/form-data":
                pairs: list[tuple[str, str | Upload]] = []
                async for part in await request.multipart():
                    if not isinstance(part, BodyPartReader) or len(pairs) > limits.MAX_FIELD_COUNT:
                        raise ValueError
                    data = part.decode(await read_chunks(part.read_chunk))
                    value = Upload(part.filename, data) if part.filename else data.decode()
                    pairs.append((part.name or "", value))
                return RequestFields(request.query.items(), pairs)
            body = (await read_chunks(request.content.read)).decode(request.charset or "utf-8-sig")
        if request.content_type != "application/json" or not body:
            form = parse_qsl(body, keep_blank_values=True, errors="strict")
            return RequestFields(request.query.items(), form)
        return RequestFields(request.query.items(), dict.items(json.loads(body)))

    @asynccontextmanager
    async def admit(
        self, request: web.Request, max_bytes: int = limits.MAX_TEXT_BYTES
    ) -> AsyncIterator[RequestFields]:
        """Receive the fields of `request`, and hold its position in the queue."""
        self.require_running()
        if (declared_bytes := request.content_length or 0) > max_bytes:
            raise web.HTTPRequestEntityTooLarge(max_bytes, declared_bytes)
        self._received_bytes[key := object()] = 0
        try:
            try:
                fields = await self._receive_fields(request, key, max_bytes)
            except TimeoutError:
                raise web.HTTPRequestTimeout(reason="The upload has stalled") from None
            except (
                ValueError,
                LookupError,
                TypeError,
                AssertionError,
                RuntimeError,
                HttpProcessingError,
            ):
                raise InputError(_BODY_ERROR_MESSAGE) from None
            if self._queued_count >= limits.MAX_PENDING_REQUESTS:
                raise web.HTTPTooManyRequests(reason=_BUSY_MESSAGE)
            self._queued_count += 1
            try:
                yield fields
            finally:
                self._queued_count -= 1
        finally:
            del self._received_bytes[key]
