import plistlib
import sys
from xml.etree import ElementTree

from ringdeck.desktop import service
from tests.harness.world import RINGDECK

AWKWARD = "/opt/my tools/100% R&D/$HOME/ringdeck"


def test_plistlib_reads_the_agent():
    agent = plistlib.loads(service.launchd([AWKWARD, "run"], {"PATH": AWKWARD}).content)
    assert (agent["ProgramArguments"], agent["EnvironmentVariables"]) == ([AWKWARD, "run"], {"PATH": AWKWARD})
    assert agent["KeepAlive"] == {"SuccessfulExit": False}


def test_a_variable_cannot_add_a_line_to_the_unit():
    unit = service.systemd([AWKWARD, "run"], {"PATH": 'a"\nUser=root'}).content.decode()
    assert 'ExecStart=:"/opt/my tools/100%% R&D/$HOME/ringdeck" "run"\n' in unit
    assert 'Environment="PATH=a\\"\\x0aUser=root"\n' in unit


def test_the_logon_tasks_script_runs_ringdeck_with_the_installing_shells_variables(world):
    config = world.write(world.home / "100% R&D.toml", "")
    task = service.logon_task(["ringdeck", "config", "check"], {"RINGDECK_CONFIG": str(config)})
    arguments = ElementTree.fromstring(task.content).find(".//{*}Arguments").text
    assert "%" not in arguments
    world.state.mkdir(parents=True)
    assert world.call(sys.executable, "-c", arguments.removeprefix("-c ").strip('"')).returncode == 0
    assert f"{config} is valid" in (world.state / "ringdeck.log").read_text()


def test_install_and_uninstall(world):
    calls = world.recorder({"darwin": "launchctl"}.get(sys.platform, "systemctl"))
    expected = service.service_for([str(RINGDECK), "run"])
    assert str(world.bin) in world.ringdeck("service", "install", "--print").stdout
    assert (calls(), expected.path.exists()) == ([], False)
    world.ringdeck("service", "install")
    assert expected.path.read_bytes() == expected.content
    world.ringdeck("service", "uninstall")
    assert calls() == [list(command[1:]) for command in (*expected.start, *expected.stop)]
    assert not expected.path.exists()
    assert "not installed" in world.ringdeck("service", "uninstall").stdout


def test_without_a_service_manager_it_says_so(world):
    assert "could not start it" in world.ringdeck("service", "install", code=1).stderr
