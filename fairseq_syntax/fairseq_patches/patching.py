"""The decorator that patches a fairseq function, and the state that limits a patch's scope."""

import inspect
import sys
import weakref
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

Function = Callable[..., Any]

PATCHED_FUNCTIONS: list[tuple[Any, str]] = []
"""The module or class, and the name, of each patched function."""


def patch_function(owner: Any, function_name: str) -> Callable[[Function], None]:
    """Return a decorator that replaces `function_name` on `owner` and preserves its signature.

    The decorated function receives the original function, followed by an argument for each of the
    original's parameters, in order and with defaults applied.
    """

    def install_patch(patch: Function) -> None:
        original_function = getattr(owner, function_name)
        signature = inspect.signature(original_function)
        parameter_count = len(signature.parameters)

        @wraps(original_function)
        def call_patch(*args: Any, **kwargs: Any) -> Any:
            if kwargs or len(args) != parameter_count:
                bound_arguments = signature.bind(*args, **kwargs)
                bound_arguments.apply_defaults()
                args, kwargs = bound_arguments.args, bound_arguments.kwargs
            return patch(original_function, *args, **kwargs)

        vars(call_patch)["__signature__"] = signature
        # `original_function` is already bound if it is a class method.
        is_static = isinstance(
            inspect.getattr_static(owner, function_name), staticmethod | classmethod
        )
        setattr(owner, function_name, staticmethod(call_patch) if is_static else call_patch)
        PATCHED_FUNCTIONS.append((owner, function_name))

    return install_patch


class PluginTaskMarker:
    """The base class of tasks that get behavior changes. Other tasks get only the bug fixes."""

    has_instance = False
    """Whether this process has created a plugin task."""


class _ActiveRun:
    """A weak reference to the trainer of the current run, if that run uses a plugin task."""

    _trainer_ref: Callable[[], Any] | None = None

    def set_trainer(self, trainer: Any) -> None:
        is_plugin_task = isinstance(trainer.task, PluginTaskMarker)
        self._trainer_ref = weakref.ref(trainer) if is_plugin_task else None

    def clear_trainer(self) -> None:
        self._trainer_ref = None

    @property
    def trainer(self) -> Any:
        return self._trainer_ref() if self._trainer_ref else None


active_run = _ActiveRun()


def find_fairseq_cli_module(function_name: str) -> ModuleType | None:
    """Return the imported `fairseq_cli` module that defines `function_name`, or None.

    Under `python -m`, that module is `__main__`.
    """
    modules = [sys.modules[name] for name in list(sys.modules) if name.startswith("fairseq_cli.")]
    if is_fairseq_cli_process():
        modules.insert(0, sys.modules["__main__"])
    return next((module for module in modules if hasattr(module, function_name)), None)


def is_fairseq_cli_process() -> bool:
    """Return whether this process is a fairseq command, as opposed to a program that imports it."""
    main_module = sys.modules["__main__"]
    entry_point_module = getattr(getattr(main_module, "cli_main", None), "__module__", "")
    spec_name = getattr(getattr(main_module, "__spec__", None), "name", "")
    return entry_point_module.startswith("fairseq_cli.") or spec_name.startswith("fairseq_cli.")
