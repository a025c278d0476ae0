"""A server in a thread of the test process, and requests to it."""

import asyncio
import json
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Thread
from urllib.parse import urlsplit

from fairseq_syntax.server.access import AccessPolicy
from fairseq_syntax.server.api import RequestHandlers
from fairseq_syntax.server.models import ModelRegistry
from fairseq_syntax.server.runner import start_listening


@contextmanager
def serve_routes(routes, public_url=None, cors_origins=()):
    """Serve `routes` on a free loopback port, and yield the base URL."""
    handlers = RequestHandlers(
        ModelRegistry(routes), AccessPolicy("127.0.0.1", public_url, cors_origins)
    )
    loop = asyncio.new_event_loop()
    (thread := Thread(target=loop.run_forever, daemon=True)).start()
    runner = asyncio.run_coroutine_threadsafe(
        start_listening(handlers, "127.0.0.1", 0), loop
    ).result()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def start_request(url, body=None, content_type="application/json", method="POST", **headers):
    """Send `body`, as JSON unless it is bytes or None, and return the connection."""
    payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=60)
    connection.request(
        method, f"{parts.path}?{parts.query}", payload, {"Content-Type": content_type, **headers}
    )
    return connection


def read_response(connection):
    """Return the status and the JSON body of the response."""
    with connection.getresponse() as response:
        result = response.status, json.load(response)
    connection.close()
    return result


def post_json(url, body=None, content_type="application/json", **headers):
    return read_response(start_request(url, body, content_type, **headers))


def get_json(url):
    return read_response(start_request(url, method="GET"))


def post_file(url, filename, text, **fields):
    parts = [*(f'{name}"\r\n\r\n{value}' for name, value in fields.items())]
    parts.append(f'file"; filename="{filename}"\r\n\r\n{text}')
    body = "".join(f'--x\r\nContent-Disposition: form-data; name="{part}\r\n' for part in parts)
    return post_json(
        f"{url}translate_file", f"{body}--x--".encode(), "multipart/form-data; boundary=x"
    )
