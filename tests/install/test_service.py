"""All three services are tried on every system, against stand-ins for their managers."""

import os
import plistlib
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ringdeck.base.errors import UserError
from ringdeck.install.part import Machine
from ringdeck.install.parts.service.common import Job
from ringdeck.install.parts.service.launchd import LaunchdAgent
from ringdeck.install.parts.service.logon_task import LogonTask
from ringdeck.install.parts.service.systemd import SystemdUnit
from tests.harness.system import BASE_PYTHON, WINDOWS
from tests.harness.world import RINGDECK, until

AWKWARD = "/opt/my tools/100% R&D/$HOME/ringdeck"
RELEASED = Path(__file__).with_name("released")
# As reported of the real one: a job that was booted out lingers, and until it has gone `bootstrap` fails.
LAUNCHCTL = """cd "$HOME"
case $1 in
  bootout) [ -s loaded ] || exit 3; echo {lingers} > ending ;;
  print) [ -s loaded ] || exit 113
    if [ -s ending ]; then read left < ending; echo $((left - 1)) > ending; fi
    if [ "$left" = 0 ]; then : > loaded; : > ending; exit 113; fi ;;
  bootstrap) if [ -s loaded ] || [ -s hiccup ]; then : > hiccup; echo "Bootstrap failed: 5"; exit 5; fi
    cat "$3" > loaded ;;
esac"""


def launchctl(world, lingers=3):
    return world.recorder("launchctl", then=LAUNCHCTL.format(lingers=lingers))


def here(kind):
    return kind(kind.usual_folders(Machine())[0])


def field(task, name):
    return ElementTree.fromstring(task).find(f".//{{*}}{name}").text


def start_task(world, task):
    """As Task Scheduler would. Elsewhere, the same script in the same base interpreter."""
    if WINDOWS:
        return world.spawn(
            field(task, "Command"), args=f'"{field(task, "Command")}" {field(task, "Arguments")}'
        )
    *flags, script = field(task, "Arguments").split(" ", 3)
    return world.spawn(BASE_PYTHON, *flags, script.strip('"'))


def test_the_command_installs_and_uninstalls(world):
    manager, path = {
        "darwin": ("launchctl", world.home / "Library/LaunchAgents/io.github.ringdeck.plist"),
        "win32": ("schtasks", world.state / "logon-task.xml"),
    }.get(sys.platform, ("systemctl", world.home / "config/systemd/user/ringdeck.service"))
    calls = world.recorder(manager, then='[ "$1" != print ]')
    printed = world.ringdeck("service", "install", "--print").stdout
    assert world.home.name in printed, "the shell's PATH is kept"
    assert ([call for call in calls() if "show" not in call], path.exists()) == ([], False)
    assert f"installed in {path}" in world.ringdeck("service", "install").stdout
    assert path.read_text("utf-16" if WINDOWS else "utf-8") == printed
    assert f"the service is installed in {path}\n" in world.ringdeck("doctor", "--all").stdout
    assert "service" not in world.ringdeck("doctor", env={"PATH": f"{world.bin}{os.pathsep}"}).stdout
    assert f"removed from {path}" in world.ringdeck("service", "uninstall").stdout
    assert not path.exists()
    assert "not installed" in world.ringdeck("service", "uninstall").stdout


def test_without_a_service_manager_it_says_so(world):
    assert "could not start it" in world.ringdeck("service", "install", code=1).stderr


def test_install_and_uninstall_with_systemd(world):
    unit = here(SystemdUnit)
    calls = world.recorder("systemctl")
    unit.install()
    unit.uninstall()
    assert [" ".join(call) for call in calls()] == [
        "--user disable --now ringdeck.service",
        "--user daemon-reload",
        "--user enable --now ringdeck.service",
        "--user disable --now ringdeck.service",
    ]


def test_install_and_uninstall_with_launchd(world):
    calls = launchctl(world, lingers=0)
    service = here(LaunchdAgent)
    service.install()
    service.uninstall()
    domain = f"gui/{world.home.stat().st_uid}"
    stop = [["bootout", f"{domain}/io.github.ringdeck"], ["print", f"{domain}/io.github.ringdeck"]]
    assert calls() == [*stop, ["bootstrap", domain, str(service.path)], *stop]


def test_install_and_uninstall_with_task_scheduler(world):
    calls = world.recorder("schtasks")
    task = here(LogonTask)
    task.install()
    task.uninstall()
    stop = [["/End", "/TN", "ringdeck"], ["/Delete", "/F", "/TN", "ringdeck"]]
    assert calls() == [*stop, ["/Create", "/F", "/TN", "ringdeck", "/XML", str(task.path)], *stop]


@pytest.mark.parametrize(
    ("make", "manager", "place"),
    [
        (SystemdUnit, "systemctl", "config/systemd/user/ringdeck.service"),
        (LaunchdAgent, "launchctl", "Library/LaunchAgents/io.github.ringdeck.plist"),
        (LogonTask, "schtasks", "state/ringdeck/logon-task.xml"),
    ],
)
def test_what_release_0_1_installed_is_replaced_or_removed(world, make, manager, place):
    if WINDOWS and make is not LogonTask:
        pytest.skip("with Windows' separators, the program's path would look edited")
    world.recorder(manager, then='[ "$1" != print ]')
    service = here(make)
    released = (RELEASED / Path(place).name).read_bytes()
    released = released.replace(b"/home/dev", bytes(world.home))
    path = world.write(world.home / place, released)
    service.install()
    assert path.read_bytes() == service.content() != released
    world.write(path, released)
    assert service.uninstall()
    assert not list(path.parent.glob(f"{path.name}*"))


@pytest.mark.parametrize("make", [SystemdUnit, LaunchdAgent, LogonTask])
def test_a_service_file_reads_back_as_it_was_written(make):
    odd = f"""{AWKWARD} \\" it's \\x41 %% é\t李\\"""
    launch = Job(["/bin/ringdeck", "run", "--config", odd], {"PATH": odd, "CODEX_HOME": "a=b"})
    service = here(make)
    assert service.parse(service.render(launch)) == launch
    released = service.parse((RELEASED / service.path.name).read_bytes())
    assert released == Job(["/opt/ringdeck/bin/ringdeck", "run"], {"PATH": "/opt/bin"})
    service.path.parent.mkdir(parents=True, exist_ok=True)
    for damaged in (
        b"",
        b"\xff<",
        service.render(launch)[:-200],
        b"<plist><string/></plist>",
        b"Environment=x",
    ):
        service.path.write_bytes(damaged)
        assert service.saved().config in (None, odd)


def test_the_logon_task_of_release_0_1_still_starts_ringdeck(world):
    arguments = ElementTree.parse(RELEASED / "logon-task.xml").find(".//{*}Arguments").text
    script = arguments.removeprefix("-c ").strip('"')
    script = script.replace("/opt/bin", world.bin.as_posix()).replace("/home/dev", world.home.as_posix())
    (world.home / ".local/state/ringdeck").mkdir(parents=True)
    world.add("api", 138_000)
    deck = world.plug()
    world.spawn(sys.executable, "-c", script)
    until(lambda: deck.keys)


def test_a_variable_cannot_add_a_line_to_the_unit():
    unit = here(SystemdUnit).render(Job([AWKWARD, "run"], {"PATH": 'a"\nUser=root'})).decode()
    assert 'ExecStart=:"/opt/my tools/100%% R&D/$HOME/ringdeck" "run"\n' in unit
    assert 'Environment="PATH=a\\"\\x0aUser=root"\n' in unit


def test_plistlib_reads_the_agent():
    keys = plistlib.loads(here(LaunchdAgent).render(Job([AWKWARD, "run"], {"PATH": AWKWARD})))
    assert (keys["ProgramArguments"], keys["EnvironmentVariables"]) == ([AWKWARD, "run"], {"PATH": AWKWARD})
    assert keys["KeepAlive"] == {"SuccessfulExit": False}


def test_a_reinstall_waits_for_launchd_to_let_go_and_tries_again(world):
    launchctl(world)
    world.write(world.home / "loaded", "the old agent")
    world.write(world.home / "hiccup", "once")
    service = here(LaunchdAgent)
    service.install()
    assert (world.home / "loaded").read_bytes() == service.content()


def test_a_job_that_launchd_never_lets_go_is_reported(world, monkeypatch, caplog):
    monkeypatch.setattr("ringdeck.install.parts.service.launchd._UNLOAD_TIMEOUT", 0)
    monkeypatch.setattr("ringdeck.install.parts.service.launchd._BOOTSTRAP_PAUSES", [0])
    launchctl(world, lingers=1000)
    world.write(world.home / "loaded", "the old agent")
    service = here(LaunchdAgent)
    with pytest.raises(UserError, match=r"could not start it.*Bootstrap failed: 5"):
        service.install()
    service.uninstall()
    assert "still running" in caplog.text


def test_the_logon_task_names_its_user_with_the_domain(monkeypatch):
    monkeypatch.setattr("psutil.Process.username", lambda _: r"DESK\Zoë")
    task = ElementTree.fromstring(here(LogonTask).content())
    assert [user.text for user in task.findall(".//{*}UserId")] == [r"DESK\Zoë"] * 2


def test_the_logon_task_has_no_window_and_a_normal_priority():
    task = here(LogonTask).content()
    assert Path(field(task, "Command")) == Path(BASE_PYTHON).with_name("pythonw.exe")
    assert field(task, "Priority") == "5"


def test_the_logon_task_runs_ringdeck_with_the_shells_variables_and_keeps_the_end_of_its_log(world):
    config = world.write(world.home / "100% R&D é.toml", "")
    task = here(LogonTask).render(Job(["ringdeck", "config", "check"], {"RINGDECK_CONFIG": str(config)}))
    assert "%" not in field(task, "Arguments")
    log = world.write(Path(here(LogonTask).log), "x" * 1_000_000 + "why it crashed\n")
    assert start_task(world, task).wait(120) == 0
    assert f"why it crashed\n{config} is valid" in log.read_text("utf-8")
    assert log.stat().st_size < 200_000


@pytest.mark.skipif(not WINDOWS, reason="the request to stop is a Windows event")
def test_the_logon_task_clears_the_keys_before_it_is_ended(world):
    world.recorder("schtasks")
    world.add("api", 138_000)
    deck = world.plug()
    task = here(LogonTask)
    task.install()
    process = start_task(world, task.render(Job([str(RINGDECK), "run"], {"PATH": os.environ["PATH"]})))

    def is_lit():
        return any(key.convert("L").getextrema()[1] > 40 for key in list(deck.keys.values()))

    until(is_lit)
    task.uninstall()
    assert process.wait(30) == 0
    until(lambda: not is_lit())
