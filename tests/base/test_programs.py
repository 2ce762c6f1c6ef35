import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ringdeck.base import programs
from ringdeck.base.errors import UserError
from ringdeck.base.processes import process_identity
from ringdeck.base.programs import find_program, kill_all_started, output_of, resolved, started
from tests.harness.world import until

ENDING = ".cmd" if sys.platform == "win32" else ""


def put_program(world, path):
    world.write(world.home / path, "").chmod(0o755)
    return str(world.home / path)


@pytest.fixture
def windows_rules(monkeypatch):
    monkeypatch.setattr(programs, "_ON_WINDOWS", True)
    monkeypatch.setenv("PATHEXT", ".COM;.EXE;.JS;.BAT;.CMD")


@pytest.mark.parametrize("entry", ["", ".", "tools"])
def test_a_program_in_the_current_folder_is_not_found(world, monkeypatch, entry):
    put_program(world, f"clone/tool{ENDING}")
    put_program(world, f"clone/tools/tool{ENDING}")
    monkeypatch.chdir(world.home / "clone")
    monkeypatch.setenv("PATH", os.pathsep.join([entry, str(world.bin)]))
    assert find_program("tool") is None
    with pytest.raises(UserError, match="tool: it is not on PATH"):
        output_of(["tool"], 30)
    installed = put_program(world, f"bin/tool{ENDING}")
    assert find_program("tool") == installed


def test_a_command_is_resolved_where_it_will_run(world):
    tool = put_program(world, f"elsewhere/tool{ENDING}")
    assert resolved(["tool", "x"], env={"PATH": os.path.dirname(tool)}) == [tool, "x"]
    assert resolved(["./tool", "x"], cwd=os.path.dirname(tool)) == [tool, "x"]


def test_windows_goes_by_path_and_then_by_pathext(world, windows_rules):
    put_program(world, "first/code")  # VS Code ships this shell script beside code.cmd
    put_program(world, "first/code.js")
    batch_file = put_program(world, "first/code.cmd")
    exe = put_program(world, "second/code.exe")
    path = os.pathsep.join([f'"{world.home / "first"}"', str(world.home / "second")])
    assert find_program("code", path) == batch_file
    assert find_program("code.exe", path) == exe


@pytest.mark.parametrize("value", ["R&D", "%OS%", "a|b", "a>b", "a<b", "a^b", 'a"b', "!OS!", "a\nb"])
def test_a_batch_file_is_never_given_what_cmd_would_parse(world, windows_rules, value):
    put_program(world, "bin/code.cmd")
    exe = put_program(world, "bin/editor.exe")
    with pytest.raises(UserError, match="as code"):
        resolved(["code", value])
    assert resolved(["editor", value]) == [exe, value]


@pytest.mark.skipif(sys.platform != "win32", reason="needs cmd")
def test_a_batch_file_gets_ordinary_arguments_whole(world):
    world.write(world.home / "show.py", "import json, sys; print(json.dumps(sys.argv[1:]))")
    world.write(world.bin / "code.cmd", '@"%PYTHON%" show.py %*\r\n')
    arguments = ["C:\\my work (old)\\café", "opus[1m]", "a=b,c"]
    env = os.environ | {"PYTHON": sys.executable}
    assert json.loads(output_of(["code", *arguments], 60, env, str(world.home))) == arguments


def test_all_that_a_program_has_started_ends_with_it():
    child = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
    parent = "import subprocess, sys; subprocess.call(sys.argv[1:], start_new_session=True)"
    with started([sys.executable, "-c", parent, sys.executable, "-c", child]) as process:
        pid = int(process.stdout.readline())
        assert process_identity(pid)
    until(lambda: process_identity(pid) is None)


@pytest.fixture
def own_ending(monkeypatch):
    """So that later tests can still start programs."""
    monkeypatch.setattr(programs, "_ending", threading.Event())


@pytest.mark.usefixtures("own_ending")
def test_a_program_that_is_being_started_at_the_end_does_not_outlive_it(monkeypatch):
    born = []
    popen = subprocess.Popen

    def slow_to_return(*arguments, **options):
        born.append(popen(*arguments, **options))
        time.sleep(0.2)
        return born[0]

    monkeypatch.setattr(subprocess, "Popen", slow_to_return)
    monkeypatch.setattr(programs, "_START_WITHIN", 30)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(output_of, [sys.executable, "-c", "import time; time.sleep(600)"], 30)
        until(lambda: born)
        kill_all_started()
    assert "exited with" in str(call.exception())


@pytest.mark.usefixtures("own_ending")
def test_nothing_is_started_after_the_end():
    kill_all_started()
    with pytest.raises(UserError, match="ringdeck is ending"):
        output_of([sys.executable, "-c", ""], 30)


@pytest.mark.usefixtures("own_ending")
def test_a_start_that_hangs_holds_up_neither_another_nor_the_end(monkeypatch):
    hanging, mended = threading.Event(), threading.Event()
    popen = subprocess.Popen

    def first_hangs(*arguments, **options):
        if not hanging.is_set():
            hanging.set()
            assert mended.wait(30), "it was waited for"
        return popen(*arguments, **options)

    monkeypatch.setattr(subprocess, "Popen", first_hangs)
    monkeypatch.setattr(programs, "_START_WITHIN", 0.05)
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(output_of, [sys.executable, "-c", ""], 90)
        until(hanging.is_set)
        assert output_of([sys.executable, "-c", "print(end='ran')"], 30) == "ran"
        kill_all_started()
        mended.set()
    assert stuck.result() == ""
