"""A stub for `torch.utils.cpp_extension`, used while `build_wheels.py` runs fairseq's setup.py.

That setup.py uses PyTorch only for extensions that the plugin never loads: libnat, libbase, the
monotonic alignment operator and, if CUDA_HOME is set, three CUDA kernels. They take most of the
build time.
"""

from setuptools import Extension
from setuptools.command.build_ext import build_ext


class CppExtension(Extension):
    """A marker type for an extension that links against PyTorch."""


class BuildExtension(build_ext):
    """A `build_ext` that builds only libbleu and the two Cython modules of `fairseq.data`."""

    def finalize_options(self) -> None:
        self.distribution.ext_modules = [
            extension
            for extension in self.distribution.ext_modules or []
            if not isinstance(extension, CppExtension)
        ]
        super().finalize_options()
