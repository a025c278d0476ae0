"""The progress events that `fairseq-train` sends to its parent process.

An event is a marker and one line of JSON in the log stream. The parent removes it from the log.
"""

import json
from typing import Any

EVENTS_VARIABLE = "FAIRSEQ_SYNTAX_EVENTS"
"""The environment variable with which `monitor_training` enables events in `fairseq-train`."""

_EVENT_MARKER = "\x1efairseq-syntax event "

type Event = dict[str, Any]
"""`kind` is "start", "update" or "scores". `fairseq_patches.progress` sets the other fields."""


def write_event(event_kind: str, **fields: Any) -> None:
    print(f"{_EVENT_MARKER}{json.dumps({'kind': event_kind, **fields})}\n", end="", flush=True)


def split_event(line: str) -> tuple[str, Event | None]:
    """Return the log text of `line`, and the event that follows it, if any."""
    log_text, marker, payload = line.partition(_EVENT_MARKER)
    return log_text, json.loads(payload) if marker and payload.endswith("\n") else None
