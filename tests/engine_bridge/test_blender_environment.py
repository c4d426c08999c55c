"""Making Blender's environment with the real uv, from a tiny wheel in place of Blender's."""

import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine_bridge import RenderOptions, check_options
from engine_bridge.blender import environment
from skeletal.errors import InputError

pytest.importorskip("uv")
BLENDER = RenderOptions(engine="blender")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for version in "12":
        files = {
            "bpy.py": f"VERSION = {version}",
            "lazy_loader.py": "attach_stub = lambda *_: (None, None, [])",
            f"bpy-{version}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: bpy\nVersion: {version}",
            f"bpy-{version}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
            f"bpy-{version}.dist-info/RECORD": "",
        }
        with zipfile.ZipFile(tmp_path / f"bpy-{version}-py3-none-any.whl", "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)
    for name, value in {"OFFLINE": 1, "FIND_LINKS": tmp_path, "CACHE_DIR": tmp_path / "cache"}.items():
        monkeypatch.setenv(f"UV_{name}", str(value))
    (tmp_path / "our prefix é").mkdir()
    monkeypatch.setattr(environment, "FOLDER", tmp_path / "our prefix é" / "blender")
    monkeypatch.setattr(environment, "PACKAGES", ("bpy==1",))
    return environment.FOLDER


def version():
    return int(subprocess.check_output(environment.command("import bpy; print(bpy.VERSION)")))


def test_it_is_made_once_for_all_who_ask_and_then_needs_no_uv(folder, capsys, monkeypatch):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: version(), range(3))) == [1, 1, 1]
    monkeypatch.setattr(environment, "find_spec", lambda _: None)
    assert version() == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert str(folder) in line


def test_new_pins_replace_it_but_a_failure_does_not(folder, monkeypatch):
    assert version() == 1
    monkeypatch.setattr(environment, "PACKAGES", ("bpy==3",))
    with pytest.raises(InputError, match=r"^the blender engine needs .*: uv failed: .*bpy==3.*$"):
        check_options(BLENDER)
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]
    for number in (1, 2):
        monkeypatch.setattr(environment, "PACKAGES", (f"bpy=={number}",))
        assert version() == number


def test_what_a_killed_run_left_is_cleared(folder):
    (folder.with_name(".foura-blender.partial") / "new" / "lib").mkdir(parents=True)
    assert version() == 1
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]


def test_someone_elses_folder_is_left_alone(folder):
    (folder / "mine").mkdir(parents=True)
    with pytest.raises(InputError, match="not written by fourA"):
        check_options(BLENDER)
    assert list(folder.iterdir()) == [folder / "mine"]


def test_a_missing_extra_is_named_before_any_work(folder, monkeypatch):
    monkeypatch.setattr(environment, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"foura\[blender\]"):
        check_options(BLENDER)
    assert not any(folder.parent.iterdir())
