"""The installed wheel beside the real Windows Claude Code, in the Wine user's own profile.

This runs on the Linux side, and gives each Windows program a pseudo-terminal or a pipe. Claude Code runs
the installed lines with PowerShell, since under Wine Git Bash cannot start a program and then go on.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import termios
import threading
from xml.etree import ElementTree

from PIL import Image

from tests.conformance import model_api
from tests.harness.homes import contents_of
from tests.harness.pixels import arc
from tests.harness.plugin_app import FOLDER_NAME, MK2, PluginApp
from tests.platform.tally import Tally, soon
from tests.platform.wine import DRIVE, HOME, PYTHON, RINGDECK, SHELL_FOLDER, as_windows, in_chroot

WORK = HOME / "café"
CLAUDE_DIR = HOME / ".claude"
SETTINGS = CLAUDE_DIR / "settings.json"
STATE = HOME / "AppData/Local/ringdeck"
PICTURE = STATE / "preview.png"
ELGATO = HOME / "AppData/Roaming/Elgato"
TOOLS = DRIVE / "bin"
HAIKU = "claude-haiku-4-5"


class Program:
    """On a terminal, or else on a pipe. It is read on a thread, since Wine's helpers may keep either open."""

    def __init__(self, command, on_terminal):
        self._shown = b""
        self._controller, end = os.openpty() if on_terminal else os.pipe()
        if on_terminal:
            termios.tcsetwinsize(end, (40, 130))
            self.process = subprocess.Popen(["setsid", "--ctty", *command], stdin=end, stdout=end, stderr=end)
        else:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=end, stderr=end)
            self.process.stdin.close()
        os.close(end)
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self._controller, 65536):
                self._shown += chunk

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*\w", " ", self._shown.decode(errors="replace"))

    def shows(self, pattern):
        return soon(lambda: re.search(pattern, self.text))

    def interrupt(self):
        os.write(self._controller, b"\x03")


class Desktop:
    def __init__(self):
        self.api = model_api.serve()
        self.env = {
            "WINEPATH": r"C:\bin;C:\claude;C:\powershell\powershell",
            "CLAUDE_CONFIG_DIR": as_windows(CLAUDE_DIR),
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.api.server_port}",
            "ANTHROPIC_AUTH_TOKEN": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        for folder in (WORK, CLAUDE_DIR, STATE, ELGATO, TOOLS):
            shutil.rmtree(folder, ignore_errors=True)
        for folder in (WORK, CLAUDE_DIR, ELGATO / "StreamDeck/Plugins", TOOLS):
            folder.mkdir(parents=True)
        (TOOLS / "schtasks.cmd").write_text("@exit 0\n")  # Wine's own cannot start its scheduler
        trusted = {as_windows(WORK).replace("\\", "/"): {"hasTrustDialogAccepted": True}}
        first_run = {"hasCompletedOnboarding": True, "projects": trusted}
        (CLAUDE_DIR / ".claude.json").write_text(json.dumps(first_run))

    def start(self, *command, on_terminal=True):
        return Program(in_chroot("wine", *command, cwd=WORK, env=self.env), on_terminal)

    def says(self, *command):
        """The exit code in brackets, then the output, read as UTF-8."""
        program = self.start(*command, on_terminal=False)
        code = program.process.wait(300)
        program.reader.join(2)
        return f"[{code}] {program.text}"

    def ringdeck(self, arguments):
        return self.says(RINGDECK, *arguments.split())

    def claude(self, prompt):
        """The prompt is an argument, since Wine lacks the call that Claude Code reads keys with."""
        return self.start("claude.exe", "--model", HAIKU, "--permission-mode", "default", f"lab {prompt}")


def check_setup(check, desktop):
    """First without an app and then with one, before anything else has written to the profile."""

    def profile():
        return [contents_of(folder) for folder in (CLAUDE_DIR, ELGATO)] + [STATE.exists()]

    shutil.move(ELGATO, WORK)
    before = profile()
    check.has("setup with no terminal", desktop.ringdeck("setup"), "[2]")
    said = desktop.ringdeck("setup --yes --with answer")
    has_parts = (STATE / "logon-task.xml").exists() and (
        CLAUDE_DIR / "skills/ringdeck/consents.json"
    ).exists()
    check("setup installs the logon task, the mod and a consent", "[0]" in said and has_parts, said)
    check.has("setup again", desktop.ringdeck("setup --yes"), "[0]", "The consent to answer is in place")
    said = desktop.ringdeck("uninstall --yes --purge")
    check("uninstall leaves the profile as it was", "[0]" in said and profile() == before, said)
    shutil.move(WORK / ELGATO.name, ELGATO)
    before = profile()
    check.has("setup finds Elgato's app", desktop.ringdeck("setup --yes"), "[0]", "The plugin is installed")
    said = desktop.ringdeck("uninstall --yes --purge")
    check("uninstall leaves the app as it was", "[0]" in said and profile() == before, said)


def check_commands(check, desktop):
    said = desktop.ringdeck("preview --demo -o 图.png")
    check("preview --demo", "图.png" in said and (WORK / "图.png").exists(), said)
    check.has("calibrate", desktop.ringdeck(f"calibrate {HAIKU}"), "[0]", "window 200k")


def check_status(check, desktop):
    desktop.ringdeck("statusline install")
    claude = desktop.claude("@use=68000")
    check("Claude Code shows the status line", claude.shows(r"Haiku 4.5 +· +34%"), claude.text)
    fields = ('"name":"café"', '"pct_used":34', '"window_source":"statusline"')
    check.has("status --json", desktop.ringdeck("status --json"), *fields)
    said = desktop.ringdeck("status")
    check("status through a pipe", "café" in said and "34%" in said and not set("?\ufffd") & set(said), said)
    check.has("doctor", desktop.ringdeck("doctor --all"), "[0]", "34% (68k / 200k), from the status line")


def is_lit():
    with contextlib.suppress(FileNotFoundError), Image.open(PICTURE) as picture:
        return picture.convert("HSV").getchannel("V").getextrema()[1] > 150


def check_run(check, desktop):
    run = desktop.start(RINGDECK, "run")
    check("run shows the table and keeps a picture", run.shows("68k") and soon(is_lit), run.text)
    run.interrupt()
    check("Ctrl-C clears the picture", run.process.wait(60) == 0 and not is_lit(), run.text)


def check_service(check, desktop):
    """The stand-in schtasks starts nothing, so the task's command is run by hand."""
    PICTURE.unlink()
    desktop.ringdeck("service install")
    action = ElementTree.parse(STATE / "logon-task.xml").find(".//{*}Exec")
    line = f'"{action.findtext("{*}Command")}" {action.findtext("{*}Arguments")}'
    task = desktop.start(PYTHON, "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1]))", line)
    check("the logon task's command runs", soon(is_lit), task.text)
    said = desktop.ringdeck("service uninstall")
    check("uninstalling it clears the picture", task.process.wait(60) == 0 and not is_lit(), said)


def check_plugin_and_link(check, desktop):
    check.has("plugin install finds Elgato's folder", desktop.ringdeck("plugin install"), "[0]", "Elgato")
    for consent in ("answer", "control"):
        check.has(f"{consent} install", desktop.ringdeck(f"{consent} install"), "[0]")
    folder = ELGATO / "StreamDeck/Plugins" / FOLDER_NAME
    with PluginApp(folder, HOME, [MK2], "windows", runner=in_chroot("wine", cwd=folder)) as app:
        keys = app.fill(MK2, 15)
        check(
            "the plugin starts through its manifest, and draws",
            soon(lambda: has_ring(keys[0], 34)),
            app.output,
        )
        desktop.api.calls["write"] = ("Write", {"file_path": "made.txt", "content": "allowed"})
        claude = desktop.claude("@use=20000 @call:write")
        asks = soon(lambda: '"waiting_for":"permission"' in desktop.ringdeck("status --json"))
        check("status tells that Claude Code asks", asks, claude.text)
        allowed = soon(lambda: app.hold_and_press(keys[1], keys[-1]) or (WORK / "made.txt").exists(), 60)
        check("a hold and a press allow it", allowed, claude.text + app.output)
        fields = ('"tokens_used":20000', '"window_source":"agent"')
        has_number = soon(lambda: all(field in desktop.ringdeck("status --json") for field in fields))
        check("the mod reports its number", has_number, desktop.ringdeck("status --json"))
        compacted = soon(lambda: app.hold_and_press(keys[1], keys[10], keys[-1]) or is_compacted(), 90)
        check("a hold and two presses compact it", compacted, claude.text + app.output)
        said = desktop.says("claude.exe", "--model", HAIKU, "-p", "lab @use=9000")
        check.has("claude -p ends although its relay waits", said, "[0]", "Done.")
        check("the plugin ends with the app", app.quit() == 0, app.output)
    said = desktop.ringdeck("plugin uninstall")
    check("plugin uninstall", not folder.exists(), said)


def is_compacted():
    return any(b'"compact_boundary"' in file.read_bytes() for file in CLAUDE_DIR.glob("projects/*/*.jsonl"))


def has_ring(key, percent):
    return key.image and abs(arc(key.image)[1] - percent) <= 1


def check_git_bash(check, desktop):
    """With `exec` put into the line, which shows only that the path and the payload get through."""
    said = desktop.ringdeck("mod uninstall") + desktop.ringdeck("statusline uninstall")
    check(
        "uninstalling leaves no settings",
        not SETTINGS.exists() or "ringdeck" not in SETTINGS.read_text("utf-8"),
        said,
    )
    desktop.env["CLAUDE_CODE_GIT_BASH_PATH"] = rf"{SHELL_FOLDER}\bash.exe"
    desktop.ringdeck("statusline install")
    start = f"'{as_windows(RINGDECK)}' statusline".replace("\\", "/")
    settings = json.loads(SETTINGS.read_bytes())
    settings["statusLine"]["command"] = settings["statusLine"]["command"].replace(start, f"exec {start}")
    SETTINGS.write_text(json.dumps(settings))
    claude = desktop.claude("@use=100000")
    check("the status line shows through Git Bash", claude.shows(r"Haiku 4.5 +· +50%"), claude.text)


def check_batch_files(check, desktop):
    (WORK / "claude.cmd").write_text("@echo ran > ran.txt\n")
    desktop.ringdeck("status")
    check("a claude.cmd in the current folder is not run", not (WORK / "ran.txt").exists())
    (TOOLS / "claude.cmd").write_text('@C:\\python\\python.exe -c "import time; time.sleep(600)"\n')
    said = desktop.ringdeck("status")
    listing = (
        "import psutil; from ringdeck.base.processes import arguments_of; "
        "print(*map(arguments_of, psutil.pids()))"
    )
    left = desktop.says(PYTHON, "-X", "utf8", "-c", listing)
    has_ended = "claude.exe" in left and "sleep(600)" not in left
    check("a claude.cmd that hangs leaves no process", "did not answer" in said and has_ended, said + left)


def run():
    check = Tally()
    desktop = Desktop()
    for part in (
        check_setup,
        check_commands,
        check_status,
        check_run,
        check_service,
        check_plugin_and_link,
        check_git_bash,
        check_batch_files,
    ):
        part(check, desktop)
    return check.report()
