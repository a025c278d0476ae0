"""Tests of the prerequisite checks and pinned versions. `.ci/run` tests the installation."""

import os
import re
import sys
import tomllib
from importlib.metadata import distribution

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts import check_prerequisites
from tests.helpers.commands import ROOT, read_file_lines, run_process


@pytest.fixture
def prerequisite_check(monkeypatch):
    """`require_prerequisites`, with no dependency installed and CUDA_HOME unset."""
    monkeypatch.setattr(check_prerequisites, "is_installed", lambda _: False)
    monkeypatch.delenv("CUDA_HOME", raising=False)
    return check_prerequisites.require_prerequisites


@pytest.mark.parametrize(
    ("compiler", "expected_message"),
    [("absent++", "absent++ is not on PATH"), ("false", "Python.h")],
)
def test_make_reports_unusable_compiler_before_installing(tmp_path, compiler, expected_message):
    make_variables = f"VENV={tmp_path / 'venv'}", f"PYTHON={sys.executable}"
    process = run_process(
        "make",
        "-C",
        ROOT,
        "install",
        *make_variables,
        CXX=compiler,
        MAKEFLAGS="",
        should_succeed=False,
    )
    assert expected_message in process.stderr
    assert not (tmp_path / "venv").exists()


def test_cuda_home_is_rejected_only_when_building_all_extensions(prerequisite_check, monkeypatch):
    monkeypatch.setenv("CUDA_HOME", "")
    prerequisite_check(builds_all_extensions=False)
    with pytest.raises(SystemExit, match="env -u CUDA_HOME"):
        prerequisite_check(builds_all_extensions=True)
    monkeypatch.setenv(check_prerequisites.SKIP_CHECKS_VARIABLE, "1")
    prerequisite_check(builds_all_extensions=True)


def test_outdated_rust_is_rejected_only_when_orjson_has_no_wheel(
    prerequisite_check, monkeypatch, tmp_path
):
    (tmp_path / "cargo").write_text("#!/bin/sh\necho cargo 1.63.0\n")
    (tmp_path / "cargo").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.39"))
    prerequisite_check(builds_all_extensions=False)
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.36"))
    with pytest.raises(SystemExit, match=r"orjson.*cargo 1\.63\.0"):
        prerequisite_check(builds_all_extensions=False)


@pytest.mark.skipif(sys.platform != "linux", reason="constraints.txt pins the Linux dependencies")
def test_every_dependency_has_one_pinned_version():
    constraints = [
        line for line in read_file_lines(ROOT / "constraints.txt") if not line.startswith("#")
    ]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", constraint) for constraint in constraints)
    pinned_versions = {
        canonicalize_name(package_name): version
        for package_name, version in (constraint.split("==") for constraint in constraints)
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [
        project["optional-dependencies"][extra_name]
        for extra_name in ("dev", "spacy", "joint", "serve")
    ]
    pending_requirements = [
        Requirement(requirement_text)
        for requirement_group in (project["dependencies"], *extras)
        for requirement_text in requirement_group
    ]
    visited_packages = set()
    while pending_requirements:
        requirement = pending_requirements.pop()
        package_name = canonicalize_name(requirement.name)
        pinned_version = pinned_versions[package_name]
        assert requirement.specifier.contains(pinned_version, prereleases=True), package_name
        if package_name not in visited_packages:
            visited_packages.add(package_name)
            dependencies = map(Requirement, distribution(package_name).requires or ())
            pending_requirements += [
                dependency
                for dependency in dependencies
                if not dependency.marker or dependency.marker.evaluate()
            ]
    assert {"orjson", "hydra-core"} < visited_packages
