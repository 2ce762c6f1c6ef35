import json
import sys

WHERE = """
import json
from pathlib import Path
from ringdeck.base.files import state_folder
from ringdeck.base.programs import find_program
from ringdeck.config.file import ConfigFile
places = [Path.home(), state_folder(), ConfigFile(None).path, Path(find_program("claude")).parent]
print(json.dumps(places, default=str))
"""


def test_a_test_sees_only_its_own_home_folders_and_claude(world, capsys):
    expected = [str(path) for path in (world.home, world.state, world.config, world.bin)]
    assert json.loads(world.call(sys.executable, "-c", WHERE).stdout) == expected
    exec(WHERE)
    assert json.loads(capsys.readouterr().out) == expected


def test_a_stand_in_program_gets_its_arguments_whole(world):
    calls = world.recorder("tool", then="cat; exit 3")
    arguments = ["a b", "it's", 'say "é"', "C:\\x\\", "*", "$HOME", "", "李"]
    done = world.call("tool", *arguments, input="passed on")
    assert (done.returncode, done.stdout, calls()) == (3, "passed on", [arguments])
