import json
import os
import sys

import pytest

from ringdeck.base import programs
from ringdeck.base.errors import Failure
from ringdeck.base.processes import birth_of
from ringdeck.base.programs import find_program, output_of, resolved, started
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
    with pytest.raises(Failure, match="tool: it is not on PATH"):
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
    with pytest.raises(Failure, match="as code"):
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
        assert birth_of(pid)
    until(lambda: birth_of(pid) is None)
