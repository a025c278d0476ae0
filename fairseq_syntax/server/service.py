"""The work of a request: parse its texts or its file, run the models in turns, and render."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from fairseq_syntax.documents.inline_markup import MarkupLines
from fairseq_syntax.documents.pipeline import read_document
from fairseq_syntax.documents.projection import PlainTexts
from fairseq_syntax.documents.source import SourceDocument
from fairseq_syntax.server.batcher import MAX_BATCH_COST, Batcher
from fairseq_syntax.server.models import ModelRegistry
from fairseq_syntax.server.routes import Output, RequestOptions, Route
from fairseq_syntax.server.splitting import split_text
from fairseq_syntax.translation.assembly import merge_nbest
from fairseq_syntax.translation.report import FlaggedSegment

_COST_PER_TEXT = 10.0
_MAX_SHORT_REQUEST_COST = 2000.0

type _Plan = tuple[Route, list[str]] | None
"""The route and the pieces of a text, or None if it needs no model."""


class Task(NamedTuple):
    """The languages and the options of a request."""

    source: str
    target: str
    options: RequestOptions


class OutputLine(NamedTuple):
    nbest: list[str]
    spellings: Mapping[str, Any]


def _iter_jobs(texts: Sequence[str], route: Route) -> Iterator[tuple[list[str], float]]:
    """Yield consecutive `texts` that fit in a batch, with their cost."""
    job_texts, job_cost = list[str](), 0.0
    for text in texts:
        cost = _COST_PER_TEXT + route.character_cost * len(text)
        if job_texts and job_cost + cost > MAX_BATCH_COST:
            yield job_texts, job_cost
            job_texts, job_cost = [], 0.0
        job_texts.append(text)
        job_cost += cost
    if job_texts:
        yield job_texts, job_cost


def _list_report_rows(plain_texts: PlainTexts, outputs: Sequence[Output]) -> list[FlaggedSegment]:
    return [
        outputs[index].translation.create_report_row(line_number, plain_texts.texts[index])
        for line_number, index in plain_texts.segment_lines
        if outputs[index].translation.flags
    ]


def _merge_pieces(
    text_lists: Sequence[Sequence[str]],
    plans: Sequence[Sequence[_Plan]],
    outputs: Mapping[tuple[Route, str], Output],
) -> list[list[Output]]:
    def merge_text(text: str, plan: _Plan) -> Output:
        if plan is None:
            return Output.from_text(text)
        route, pieces = plan
        return route.merge_outputs([outputs[route, piece] for piece in pieces])

    return [
        list(map(merge_text, texts, text_plans, strict=True))
        for texts, text_plans in zip(text_lists, plans, strict=True)
    ]


def _render_lines(
    lines: list[str], markup: MarkupLines, outputs: Sequence[Output]
) -> tuple[list[OutputLine], list[FlaggedSegment]]:
    output_lines = []
    for line_index in range(len(lines)):
        parts = [outputs[index] for index in markup.get_text_indices(line_index)]
        nbest = merge_nbest(
            [part.translation.nbest for part in parts], partial(markup.render_line, line_index)
        )
        spellings = dict(item for part in parts for item in part.spellings.items())
        output_lines.append(OutputLine([text for text, _ in nbest], spellings))
    return output_lines, _list_report_rows(markup.plain_texts, outputs)


async def _run_step[Result](
    step: Callable[[], Result], text_lists: Sequence[Sequence[str]]
) -> Result:
    """Run `step`, in a thread if `text_lists` is long enough to delay the event loop."""
    cost = sum(_COST_PER_TEXT * len(texts) + sum(map(len, texts)) for texts in text_lists)
    return await asyncio.to_thread(step) if cost > _MAX_SHORT_REQUEST_COST else step()


class TranslationService:
    """Each method stops after its current batch if its coroutine is canceled.

    Short requests have a separate worker, because a batch that is efficient takes seconds.
    """

    def __init__(self, models: ModelRegistry) -> None:
        self._models, self._short_batcher, self._long_batcher = models, Batcher(), Batcher()

    async def wait_for_workers(self) -> None:
        """Wait for the batch of a canceled request. Exiting during one can crash the process."""
        for batcher in self._short_batcher, self._long_batcher:
            await asyncio.wrap_future(batcher.submit(list, [], 0))

    def _plan_pieces(self, task: Task, text_lists: Sequence[Sequence[str]]) -> list[list[_Plan]]:
        """Return the plan for each text."""
        plans = []
        for texts in text_lists:
            text_route = self._models.find_route(task.source, task.target, "\n".join(texts))
            routes = (text_route and self._models.find_line_route(text_route, t) for t in texts)
            plans.append(
                [
                    (route, list(split_text(text, int(MAX_BATCH_COST / route.character_cost))))
                    if route and route.accepts_text(text)
                    else None
                    for route, text in zip(routes, texts, strict=True)
                ]
            )
        return plans

    async def _run_models(
        self, task: Task, text_lists: Sequence[Sequence[str]]
    ) -> list[list[Output]]:
        """Return the output of each plain text. The language is detected for each list."""
        plans = await _run_step(partial(self._plan_pieces, task, text_lists), text_lists)
        pieces_by_route: dict[Route, dict[str, None]] = {}
        for route, pieces in filter(None, chain(*plans)):
            pieces_by_route.setdefault(route, {}).update(dict.fromkeys(pieces))
        outputs: dict[tuple[Route, str], Output] = {}
        jobs = [
            (route, *job)
            for route, unique_pieces in pieces_by_route.items()
            for job in _iter_jobs(sorted(unique_pieces, key=len), route)
        ]
        is_short = sum(cost for _, _, cost in jobs) <= _MAX_SHORT_REQUEST_COST
        batcher = self._short_batcher if is_short else self._long_batcher
        batch_functions = {r: r.get_batch_function(task.options) for r in pieces_by_route}
        for route, texts, cost in jobs:
            future = batcher.submit(batch_functions[route], texts, cost)
            for text, output in zip(texts, await asyncio.wrap_future(future), strict=True):
                outputs[route, text] = output
        return await _run_step(partial(_merge_pieces, text_lists, plans, outputs), text_lists)

    async def translate_lines(
        self, task: Task, line_lists: Sequence[list[str]]
    ) -> list[tuple[list[OutputLine], list[FlaggedSegment]]]:
        """Return the outputs and the report rows of each list of lines with inline markup."""
        accepts_text = self._models.get_text_predicate(task.target)
        markups = await _run_step(
            lambda: [MarkupLines(lines, accepts_text=accepts_text) for lines in line_lists],
            line_lists,
        )
        output_lists = await self._run_models(task, [m.plain_texts.texts for m in markups])
        return await _run_step(
            lambda: list(map(_render_lines, line_lists, markups, output_lists, strict=True)),
            line_lists,
        )

    async def translate_documents(
        self, task: Task, sources: Sequence[SourceDocument], format_name: str
    ) -> list[tuple[bytes, list[FlaggedSegment]]]:
        """Return the output file and the report rows of each of `sources`."""
        accepts_text = self._models.get_text_predicate(task.target)
        documents = await asyncio.to_thread(
            lambda: [read_document(source, format_name, accepts_text) for source in sources]
        )
        output_lists = await self._run_models(task, [d.plain_texts.texts for d in documents])
        return await asyncio.to_thread(
            lambda: [
                (
                    document.render(output.text for output in outputs),
                    _list_report_rows(document.plain_texts, outputs),
                )
                for document, outputs in zip(documents, output_lists, strict=True)
            ]
        )
