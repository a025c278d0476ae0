"""An import hook that lets fairseq run on current Python and load several ``--user-dir`` plugins.

fairseq's commands import fairseq before any plugin, so Python calls `install` at startup, through
fairseq_syntax.start. The hook has no effect until a program imports fairseq. This module is outside
the package, because ``--user-dir`` skips a package that is already imported. All other patches are
in `fairseq_syntax.fairseq_patches`.
"""

import sys
lazy import dataclasses
lazy from argparse import ArgumentParser, Namespace
lazy from collections.abc import Callable
lazy from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
lazy from pathlib import Path
lazy from types import NoneType, UnionType
lazy from typing import Any

lazy import torch

type ModuleExecutor = Callable[[], None]


def _restore_missing_type(module: Any, execute_module: ModuleExecutor) -> None:
    """Define `dataclasses._MISSING_TYPE`, which fairseq imports and Python has removed."""
    vars(dataclasses).setdefault("_MISSING_TYPE", type(dataclasses.MISSING))
    execute_module()


def _patch_optional_types(module: Any, execute_module: ModuleExecutor) -> None:
    """Make `interpret_dc_type` recognize optional types.

    fairseq detects them by their string representation, which has changed to `int | None`.
    """
    execute_module()
    original_function = module.interpret_dc_type

    def interpret_dc_type(field_type: Any) -> Any:
        is_optional = isinstance(field_type, UnionType) and field_type.__args__[-1] is NoneType
        return field_type.__args__[0] if is_optional else original_function(field_type)

    module.interpret_dc_type = interpret_dc_type


def _disable_torchscript(module: Any, execute_module: ModuleExecutor) -> None:
    """Execute `module` with `torch.jit.script` disabled, so its functions stay plain Python.

    TorchScript warns that it does not support this Python version.
    """
    original_function = torch.jit.script
    vars(torch.jit)["script"] = lambda function: function
    try:
        execute_module()
    finally:
        torch.jit.script = original_function


def _patch_user_module_import(module: Any, execute_module: ModuleExecutor) -> None:
    """Make `import_user_module` import every ``--user-dir``, so that plugins can be combined.

    fairseq imports only the last one.
    """
    execute_module()
    original_function = module.import_user_module

    def import_user_module(args: Any) -> None:
        parser = ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--user-dir", action="append", default=[])
        *earlier_directories, last_directory = parser.parse_known_args()[0].user_dir or [""]
        if last_directory == getattr(args, "user_dir", None):
            for directory in earlier_directories:
                # The last directory overrides an earlier one with the same package name.
                if Path(directory).name != Path(last_directory).name:
                    original_function(Namespace(user_dir=directory))
        original_function(args)

    module.import_user_module = import_user_module


_PATCH_BY_MODULE = {
    "fairseq": _restore_missing_type,
    "fairseq.dataclass.utils": _patch_optional_types,
    "fairseq.utils": _patch_user_module_import,
    "fairseq.models.model_utils": _disable_torchscript,
}
"""Each patch receives the module and a callback that executes the module's code."""


class _PatchingFinder:
    """A meta path finder that loads each module in `_PATCH_BY_MODULE` through its patch."""

    @staticmethod
    def find_spec(fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if fullname not in _PATCH_BY_MODULE:
            return None

        class PatchingLoader(SourceFileLoader):
            def exec_module(self, module: Any) -> None:
                _PATCH_BY_MODULE[fullname](
                    module, lambda: SourceFileLoader.exec_module(self, module)
                )

        if (spec := PathFinder.find_spec(fullname, path)) and spec.origin:
            spec.loader = PatchingLoader(fullname, spec.origin)
        return spec


def install() -> None:
    sys.meta_path.insert(0, _PatchingFinder)
