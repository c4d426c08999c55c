"""The built wheel, away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PACKAGES = ["dsi", "engine_bridge", "fourA", "qgcn", "skeletal"]
IMPORT_ALL = f"""
import importlib, os, pkgutil, datasets
assert hasattr(datasets, "load_dataset")
for name in {PACKAGES}:
    package = importlib.import_module(name)
    assert package.__file__.startswith(os.environ["PYTHONPATH"])
    for module in pkgutil.walk_packages(package.__path__, name + "."):
        if ".bake." not in module.name and not module.name.endswith("__main__"):
            try:
                importlib.import_module(module.name)
            except ModuleNotFoundError as error:
                assert error.name == "bpy", error
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=CHECKOUT, check=True
    )
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


def python(installed, code, *words):
    environment = os.environ | {"PYTHONPATH": str(installed)}
    command = [sys.executable, "-c", code, *words]
    return subprocess.run(
        command, cwd=installed.parent, env=environment, check=True, stdout=subprocess.PIPE
    ).stdout


def test_every_module_imports_and_datasets_is_still_hugging_faces(installed):
    assert sorted(path.name for path in installed.iterdir() if path.suffix != ".dist-info") == PACKAGES
    python(installed, IMPORT_ALL)
    subprocess.run([sys.executable, "-c", "from datasets import load_dataset"], cwd=CHECKOUT, check=True)


def test_the_demo_runs(installed):
    outcome = json.loads(python(installed, "from fourA.cli import main; main()", "demo", "--json"))
    assert (outcome["videos"], outcome["failed"]) == (32, [])
    assert outcome["accuracy"]["real+synthetic"] > max(outcome["accuracy"]["real"], 0.75)


def test_blender_takes_our_packages_from_the_wheel_and_nothing_beside_them(installed):
    code = "import subprocess, sys; from engine_bridge.blender.environment import command; "
    inside = "import json, sys; from engine_bridge.blender import rendering; "
    inside += "print(json.dumps([rendering.__file__, sys.path]), flush=True)"
    output = python(installed, code + "subprocess.run(command(sys.argv[1]), check=True)", inside)
    # Blender may print warnings of its own, as where it finds no list of mounted disks.
    file, path = json.loads(next(line for line in output.splitlines() if line.startswith(b'["')))
    assert Path(file).is_relative_to(installed) and str(installed) not in path


def test_the_commands_start_without_heavy_libraries(installed):
    code = "import sys, fourA.cli, qgcn.cli; print(*{'numpy', 'torch', 'numba', 'av'} & set(sys.modules))"
    assert python(installed, code).strip() == b""
