"""One progress bar for all the runs of an ablation."""

from pathlib import Path
from threading import Lock

from fairseq_syntax.runtime.progress import create_progress_bar
from fairseq_syntax.runtime.training_events import Event


class AblationProgress:
    """A thread-safe progress bar. Each run adds the completed fraction of its updates, up to 1."""

    def __init__(self, run_count: int) -> None:
        self._progress_bar = create_progress_bar(
            "ablating", run_count, "runs", unit_scale=True, delay=0
        )
        self._fraction_by_run: dict[Path, float] = {}
        self._lock = Lock()

    def set_fraction(self, run_directory: Path, fraction: float) -> None:
        with self._lock:
            self._fraction_by_run[run_directory] = fraction
            self._progress_bar.update(sum(self._fraction_by_run.values()) - self._progress_bar.n)

    def handle_event(self, run_directory: Path, event: Event) -> None:
        if event["kind"] == "update" and event["total"]:
            self.set_fraction(run_directory, min(1, event["updates"] / event["total"]))

    def close(self) -> None:
        self._progress_bar.close()
