"""Check the build tools, and install fairseq_syntax.start. pyproject.toml has the metadata."""

import runpy

from distutils.command.install_data import install_data
from setuptools import Distribution, setup


class InstallDataToSitePackages(install_data):
    """An `install_data` command that installs data files into site-packages."""

    def finalize_options(self) -> None:
        self.set_undefined_options("install", ("install_lib", "install_dir"))
        super().finalize_options()


class DistributionWithData(Distribution):
    has_data = Distribution.has_data_files  # called by an editable install


# pip runs this file before it downloads any dependency.
prerequisite_namespace = runpy.run_path("scripts/check_prerequisites.py")
prerequisite_namespace["require_prerequisites"](builds_all_extensions=True)

setup(
    data_files=[("", ["fairseq_syntax.start"])],
    cmdclass={"install_data": InstallDataToSitePackages},
    distclass=DistributionWithData,
)
