"""The life cycle of the server: it listens, and on SIGTERM finishes its work before it exits."""

import asyncio
import gc
import logging
import signal
import sys

from aiohttp import web

from fairseq_syntax.server import limits
from fairseq_syntax.server.access import AccessPolicy
from fairseq_syntax.server.api import RequestHandlers
from fairseq_syntax.server.models import ModelRegistry

logger = logging.getLogger(__name__)

_MAX_REQUEST_LINE_BYTES = 2**16
_DOWNLOAD_GRACE_SECONDS, _POLL_SECONDS = 5.0, 0.05
# A search releases the GIL at each kernel. Beside the Python code of a long request, it would wait
# the default 5 ms each time to get it back.
_SWITCH_INTERVAL_SECONDS = 0.0002


async def start_listening(handlers: RequestHandlers, host: str, port: int) -> web.AppRunner:
    runner = web.AppRunner(
        handlers.create_app(),
        access_log=None,
        handler_cancellation=True,
        max_line_size=_MAX_REQUEST_LINE_BYTES,
    )
    await runner.setup()
    await web.TCPSite(runner, host, port).start()
    return runner


async def _run_server(models: ModelRegistry, access: AccessPolicy, port: int) -> None:
    handlers, stop_event = RequestHandlers(models, access), asyncio.Event()
    loop = asyncio.get_running_loop()

    def request_stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A second signal ends the process at once.
        loop.call_soon_threadsafe(stop_event.set)

    runner = await start_listening(handlers, access.host, port)
    signal.signal(signal.SIGTERM, request_stop)
    url_host = f"[{access.host}]" if ":" in access.host else access.host
    logger.info(
        "Serving on http://%s:%d/\n%s", url_host, runner.addresses[0][1], limits.LIMITS_MESSAGE
    )
    await stop_event.wait()
    # The port stays open, because the result of a file is fetched by a second request.
    handlers.limiter.is_draining = True
    logger.info("Stopping after the requests in flight")
    while not handlers.limiter.is_idle or handlers.downloads.has_unfetched(_DOWNLOAD_GRACE_SECONDS):
        await asyncio.sleep(_POLL_SECONDS)
    await runner.cleanup()
    await handlers.service.wait_for_workers()


def serve_models(models: ModelRegistry, access: AccessPolicy, port: int) -> None:
    """Serve `models` until the process is interrupted or terminated."""
    gc.freeze()  # A full collection would pause every request to traverse the models.
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    asyncio.run(_run_server(models, access, port))
