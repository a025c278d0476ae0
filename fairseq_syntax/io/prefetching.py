"""Line input from a pipe or a terminal, whose writer may block until it receives output."""

from collections import deque
from collections.abc import Iterable, Iterator
from threading import Condition, Thread

_IDLE_TIMEOUT_SECONDS = 0.001
_MAX_BUFFERED_CHARACTERS = 4_000_000
_LINE_OVERHEAD_CHARACTERS = 100  # counted per line, so that empty lines also fill the buffer


class PrefetchingLineReader:
    """A line iterable that reads ahead in a thread, so that a fast writer fills whole batches."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._buffer: deque[str] = deque()
        self._condition = Condition()
        self._character_count, self._is_finished = 0, False
        self._error: Exception | None = None
        Thread(target=self._prefetch_lines, args=[lines], daemon=True).start()

    def _prefetch_lines(self, lines: Iterable[str]) -> None:
        try:
            for line in lines:
                with self._condition:
                    self._buffer.append(line)
                    self._character_count += len(line) + _LINE_OVERHEAD_CHARACTERS
                    self._condition.notify()
                    self._condition.wait_for(
                        lambda: self._character_count < _MAX_BUFFERED_CHARACTERS
                    )
        except Exception as error:
            self._error = error
        with self._condition:
            self._is_finished = True
            self._condition.notify()

    def _wait_for_input(self, timeout_seconds: float | None) -> bool:
        """Wait for a buffered line or the end of the input. Return False on timeout."""
        with self._condition:
            return self._condition.wait_for(
                lambda: bool(self._buffer) or self._is_finished, timeout_seconds
            )

    def is_idle(self) -> bool:
        """Return whether the input is open but no line arrives within the idle timeout."""
        return not (self._buffer or self._wait_for_input(_IDLE_TIMEOUT_SECONDS))

    def __iter__(self) -> Iterator[str]:
        while self._wait_for_input(None) and self._buffer:
            with self._condition:
                line = self._buffer.popleft()
                self._character_count -= len(line) + _LINE_OVERHEAD_CHARACTERS
                self._condition.notify()
            yield line
        if self._error:
            raise self._error
