"""What an installed copy must hold, whether it came from a wheel or is editable."""

import os
import shutil
import subprocess
import sys
from importlib import import_module, metadata
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

import wasabi
from wasabi import _kernels
from wasabi._kernels import available_instruction_sets, cpu, limit_threads, threads

PACKAGE = Path(wasabi.__file__).parent
KERNELS = PACKAGE / "_kernels"


def compiled(folder):
    return {path.name.partition(".")[0] for path in folder.glob(f"*{EXTENSION_SUFFIXES[0]}")}


def python(code, **options):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_the_distribution_has_the_package_s_version_and_command():
    distribution = metadata.distribution("wasabi-grn")
    assert distribution.version == wasabi.__version__
    assert distribution.entry_points["wasabi"].load() is import_module("wasabi.cli").main


def test_every_compiled_module_has_type_information():
    assert (PACKAGE / "py.typed").exists()
    modules = compiled(KERNELS) | compiled(KERNELS / "baseline")
    assert modules == {path.stem for path in KERNELS.glob("*.pyi")}


def test_every_instruction_set_has_every_kernel():
    sets = available_instruction_sets()
    assert sets[-1] == "baseline"
    assert all(compiled(KERNELS / name) == compiled(KERNELS / "baseline") for name in sets)


@pytest.mark.skipif("WASABI_OPENMP" not in os.environ, reason="WASABI_OPENMP is not set")
def test_the_build_has_openmp_as_asked():
    assert cpu.has_openmp() == (os.environ["WASABI_OPENMP"] != "0")


@pytest.mark.parametrize(("has_openmp", "expected"), [(True, 3), (False, 1)])
def test_kernels_get_several_threads_only_with_openmp(has_openmp, expected, monkeypatch):
    monkeypatch.setattr(_kernels.cpu, "has_openmp", lambda: has_openmp)
    with limit_threads(3):
        assert threads() == expected


def test_an_unknown_instruction_set_is_refused_with_the_choices(tmp_path):
    environment = os.environ | {"WASABI_INSTRUCTIONS": "mmx"}
    done = python("import wasabi._kernels", cwd=tmp_path, env=environment)
    assert done.stderr.rstrip().endswith(f"choose from {', '.join(available_instruction_sets())}.")


def test_a_source_folder_that_was_never_built_says_what_to_do(tmp_path):
    unbuilt = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(PACKAGE, tmp_path / "wasabi", ignore=unbuilt)
    message = python("import wasabi._kernels", cwd=tmp_path).stderr.splitlines()[-1]
    assert "no compiled modules" in message and message.endswith("pip install -e .")
