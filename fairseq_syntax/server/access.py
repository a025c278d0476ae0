"""Who may call the server, and the middleware that checks it and returns errors as JSON."""

import ipaddress
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from fairseq_syntax.errors import InputError
from fairseq_syntax.server import limits

_PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "600",
}


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _get_origin(url: str, flag: str) -> str:
    """Return the origin of `url` as a browser sends it."""
    with suppress(ValueError):
        parts = urlsplit(url.lower())
        if parts.scheme and parts.hostname and not (parts.query or parts.username):
            default_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
            return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"
    raise InputError(f"{flag} must be a URL such as https://example.org, not {url!r}")


class AccessPolicy:
    """On a loopback `host`, the Host header must be local, which prevents DNS rebinding.

    It may also be that of `public_url`, the address of a reverse proxy.
    """

    def __init__(self, host: str, public_url: str | None, cors_origins: Sequence[str]) -> None:
        self.host, self._public_url = host, public_url
        self._public_host = (
            public_url and urlsplit(_get_origin(public_url, "--public-url")).hostname
        )
        self._cors_origins = {
            o if o == "*" else _get_origin(o, "--cors-origin") for o in cors_origins
        }

    def get_base_url(self, request: web.Request) -> str:
        return (self._public_url or f"{request.scheme}://{request.host}").rstrip("/")

    def _is_host_allowed(self, request: web.Request) -> bool:
        with suppress(ValueError):
            hostname = urlsplit(f"//{request.host}").hostname or ""
            if _is_loopback(hostname) or hostname == self._public_host:
                return True
        return not _is_loopback(self.host)

    async def _call_handler(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if not self._is_host_allowed(request):
                raise web.HTTPForbidden(
                    reason="the Host header must be localhost or a loopback address; see --host "
                    "and --public-url"
                )
            return (
                web.Response(status=204) if request.method == "OPTIONS" else await handler(request)
            )
        except InputError as error:
            status, message = 400, str(error)
        except web.HTTPError as error:
            status, message = error.status, error.reason
        except ConnectionError:
            status, message = 400, "the connection closed during the request"
        response = web.json_response(
            {"error": limits.LIMITS_MESSAGE if status == 413 else message}, status=status
        )
        if status == 408:
            response.force_close()
        return response

    @web.middleware
    async def handle_request(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        response = await self._call_handler(request, handler)
        if self._cors_origins:
            response.headers["Vary"] = "Origin"
        if (origin := request.headers.get("Origin")) and self._cors_origins & {origin, "*"}:
            response.headers["Access-Control-Allow-Origin"] = origin
            if request.method == "OPTIONS":
                response.headers.update(_PREFLIGHT_HEADERS)
        return response
