"""The entry point. It imports the subcommands only after installing its SIGINT handler."""

import os
import sys
lazy import signal
lazy import threading
lazy from types import FrameType

from fairseq_syntax.errors import InputError
lazy from fairseq_syntax.cli.dispatch import dispatch_command
lazy from fairseq_syntax.io.writing import discard_stdout
lazy from fairseq_syntax.runtime.progress import erase_progress_bar

_INTERRUPTED_EXIT_STATUS, _BROKEN_PIPE_EXIT_STATUS = 130, 141


class _InterruptHandler:
    """A SIGINT handler that records the signal.

    A library that is being imported may convert KeyboardInterrupt into another exception.
    """

    is_interrupted = False

    def __call__(self, signal_number: int, frame: FrameType | None) -> None:
        self.is_interrupted = True
        raise KeyboardInterrupt

    def handle_unraisable(self, hook_args: sys.UnraisableHookArgs) -> None:
        """Resend SIGINT if it arrived in a callback, where Python prints and ignores exceptions."""
        if hook_args.exc_type is KeyboardInterrupt:
            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
        else:
            sys.__unraisablehook__(hook_args)


def _discard_unwritable_output() -> None:
    """Discard standard output if flushing fails, so that Python reports no second error at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        discard_stdout()


def main() -> None:
    interrupt_handler = _InterruptHandler()
    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt_handler)
            sys.unraisablehook = interrupt_handler.handle_unraisable
        dispatch_command()
        sys.stdout.flush()
    except BaseException as error:
        if interrupt_handler.is_interrupted or isinstance(error, KeyboardInterrupt):
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            erase_progress_bar()
            print("interrupted", file=sys.stderr)
            sys.exit(_INTERRUPTED_EXIT_STATUS)
        if isinstance(error, BrokenPipeError):
            discard_stdout()
            sys.exit(_BROKEN_PIPE_EXIT_STATUS)
        if not isinstance(error, InputError | OSError):
            raise
        _discard_unwritable_output()
        erase_progress_bar()
        sys.exit(f"error: {error}")
