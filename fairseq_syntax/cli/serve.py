"""Serve translation and conversion models through LibreTranslate's HTTP API and a web page."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from fairseq_syntax.cli.arguments import (
    add_loading_options,
    add_spelling_arguments,
    add_terminology_arguments,
    get_loading_options,
)
from fairseq_syntax.errors import InputError
lazy from fairseq_syntax.runtime.hardware import tune_process
lazy from fairseq_syntax.server.access import AccessPolicy
lazy from fairseq_syntax.server.models import ModelRegistry, ServerOptions, load_routes
lazy from fairseq_syntax.server.runner import serve_models


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "models",
        type=Path,
        nargs="+",
        metavar="MODEL",
        help="translation or conversion model directories",
    )
    parser.add_argument(
        "--port",
        type=int,
        default=5000,
        metavar="N",
        help="port to listen on; 0 selects a free port (default: 5000)",
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="address to listen on; 0.0.0.0 accepts remote clients, without authentication "
        "(default: 127.0.0.1)",
    )
    parser.add_argument(
        "--public-url",
        metavar="URL",
        help="address under which a reverse proxy publishes the server",
    )
    parser.add_argument(
        "--cors-origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="web site whose pages may call the server, such as https://example.org; repeatable",
    )
    add_terminology_arguments(parser)
    add_spelling_arguments(parser)
    add_loading_options(parser)


def run_command(args: Namespace) -> None:
    if not find_spec("aiohttp"):
        raise InputError("serve needs aiohttp: in the clone, run pip install '.[serve]'")
    if not 0 <= args.port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {args.port}")
    access = AccessPolicy(args.host, args.public_url, args.cors_origin)

    tune_process()
    options = ServerOptions(args.glossary, args.memory, args.corrections, args.mvs)
    routes = load_routes(args.models, options, **get_loading_options(args))
    serve_models(ModelRegistry(routes), access, args.port)
