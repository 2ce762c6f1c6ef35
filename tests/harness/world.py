"""A throwaway HOME, with a stand-in `claude` and sessions that are real sleeping processes."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path

import psutil

from ringdeck.base.stopping import STOP_VARIABLE, ask_to_stop
from tests.harness import system
from tests.harness.records import OPUS, VERSION, lines, reply, usage
from tests.harness.virtual_deck import VirtualDeck

RINGDECK = system.script_in(sys.prefix, "ringdeck")
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/usr/local/bin"
REPOSITORY = Path(__file__).parents[2]
_CLAUDE = f"""echo "$*" >> "$HOME/claude-calls"
case "$*" in
  --version) echo "{VERSION} (Claude Code)" ;;
  "agents --json") cat "${{CLAUDE_CONFIG_DIR:-$HOME/.claude}}/listing" ;;
  *) exit 1 ;;
esac"""
# The same as a batch file, which is what npm installs, and which starts far sooner than a script's .exe.
_CLAUDE_CMD = f"""@echo off
>>"%HOME%\\claude-calls" echo %*
if not defined CLAUDE_CONFIG_DIR set CLAUDE_CONFIG_DIR=%HOME%\\.claude
if "%*"=="--version" goto version
if not "%*"=="agents --json" exit 1
type "%CLAUDE_CONFIG_DIR%\\listing"
exit
:version
echo {VERSION} (Claude Code)
"""


def until(holds, seconds=30):
    """Waits for a condition. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return found


class Session:
    def __init__(self, world, folder, claude_dir, env, flags, session_id, fields):
        self.world = world
        self.claude_dir = claude_dir
        self.id = session_id or str(uuid.uuid4())
        self.cwd = world.home / "work" / folder
        self.cwd.mkdir(parents=True, exist_ok=True)
        self.process = world.spawn(
            *system.SLEEPER,
            *flags,
            env=env,
            cwd=self.cwd,
            stdin=subprocess.PIPE,
            creationflags=system.NO_CONSOLE,
            start_new_session=True,  # or it would be in the terminal that runs the tests
        )
        if psutil.LINUX:  # which shows a new program's arguments and environment only a moment later
            while not Path(f"/proc/{self.process.pid}/environ").read_bytes():
                time.sleep(0.001)
        self.pid = fields.get("pid", self.process.pid)
        self.registry = claude_dir / "sessions" / f"{self.pid}.json"
        self.entry = {
            "pid": self.pid,
            "sessionId": self.id,
            "cwd": str(self.cwd),
            "startedAt": time.time() * 1000,
            "version": VERSION,
            "kind": "interactive",
            "entrypoint": "cli",
            "name": "shop-0b",
            "nameSource": "derived",
            "status": "idle",
        } | fields

    @property
    def transcript(self):
        slug = re.sub(r"[^A-Za-z0-9]", "-", str(self.cwd))
        return self.claude_dir / "projects" / slug / f"{self.id}.jsonl"

    def register(self, **fields):
        self.entry |= fields
        self.id = self.entry["sessionId"]
        self.world.write_listing(self.claude_dir)
        self.world.write(self.registry, self.entry)

    def append(self, *records):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("ab") as file:
            file.write(lines(*records))

    def payload(self, tokens, pct, model=OPUS, size=1_000_000):
        window = {
            "context_window_size": size,
            "used_percentage": pct,
            "current_usage": tokens and usage(tokens),
        }
        fields = {"session_id": self.id, "transcript_path": str(self.transcript), "model": {"id": model}}
        return json.dumps(fields | {"context_window": window, "session_name": "a private topic"})

    def tell_status_line(self, *args, **kwargs):
        return self.world.ringdeck("statusline", input=self.payload(*args, **kwargs))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def end(self):
        self.kill()
        self.world.sessions.remove(self)
        self.world.write_listing(self.claude_dir)
        system.patiently(self.registry.unlink)


class Running:
    """A long-lived ringdeck, with all that it has printed so far."""

    def __init__(self, process, stop_event=None):
        self.process = process
        self.out = []
        self.err = []
        self._stop_event = stop_event
        self._readers = [
            threading.Thread(target=self._collect, args=pair, daemon=True)
            for pair in ((process.stdout, self.out), (process.stderr, self.err))
        ]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _collect(pipe, into):
        for line in pipe:
            into.append(line)

    @property
    def pid(self):
        """Of the Python that runs it, which on Windows is not the process that was started."""
        return system.behind_launcher(self.process.pid)

    @property
    def log(self):
        return "".join(self.err)

    @property
    def status(self):
        nothing_yet = {"sessions": [], "problems": [], "usage": [], "agent_usage": []}
        return json.loads(self.out[-1]) if self.out else nothing_yet

    def shows(self, seconds=30, **fields):
        """Waits until `status --json --watch` has a session with these fields."""
        try:
            return until(
                lambda: [row for row in self.status["sessions"] if fields.items() <= row.items()], seconds
            )[0]
        except AssertionError:
            raise AssertionError(f"no session with {fields} in {self.status}\n{self.log}") from None

    def stop(self, signal=15):
        if not system.WINDOWS:
            self.process.send_signal(signal)
        elif not (self._stop_event and ask_to_stop(self._stop_event)):
            self.process.terminate()
        code = self.process.wait(30)
        for reader in self._readers:
            reader.join(5)
        return code


class World:
    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="rd-", dir=system.scratch_folder())).resolve()
        self.bin = self.home / "bin"
        self.usb = self.home / "usb"
        self.claude_dir = self.home / ".claude"
        self.state = self.home / "state/ringdeck"
        self.config = (self.state if system.WINDOWS else self.home / "config/ringdeck") / "config.toml"
        self.sessions = []
        self.unregistered = []
        self.decks = []
        self._processes = []
        self.bin.mkdir()
        self.usb.mkdir()
        self.env = {
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.claude_dir),
            "XDG_CONFIG_HOME": str(self.home / "config"),
            "XDG_STATE_HOME": str(self.state.parent),
            "PATH": str(self.bin),
            "LANG": "C.UTF-8",
            "VIRTUAL_USB": str(self.usb),
            "PYTHONPATH": str(Path(__file__).with_name("usb")),
            **system.NO_BUSES,
        } | system.furnish(self.home, self.bin)
        # A login shell would otherwise get the system's PATH, and with it the real `claude`.
        self.write(self.home / ".profile", f"PATH={self.bin}\n")
        self.mend_claude()
        self.write_listing(self.claude_dir)

    def write(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def program(self, name, script):
        """Puts a shell script on PATH, and returns its path."""
        return system.put_program(self.bin, name, script)

    def link_real_programs(self, *names):
        """Puts them on PATH one by one, so that no real `claude` comes with them."""
        for name in names:
            found = shutil.which(name, path=SYSTEM_PATH)
            assert found, f"{name} is not installed; .ci/run lists the Debian packages"
            (self.bin / name).symlink_to(found)

    def remove_program(self, name):
        system.remove_program(self.bin, name)

    def recorder(self, name, then=""):
        """A program that notes its arguments. Returns a function that lists its calls."""
        log = self.home / f"{name}.calls"
        self.program(name, f"""printf '%s\\0' "$@" END >> {log}\n{then}""")

        def calls():
            noted = log.read_bytes().decode() if log.exists() else ""
            return [call.split("\0")[:-1] for call in noted.split("END\0")[:-1]]

        return calls

    def mend_claude(self, before=""):
        if system.WINDOWS and not before:
            self.remove_program("claude")
            self.write(self.bin / "claude.cmd", _CLAUDE_CMD.replace("\n", "\r\n"))
        else:
            self.program("claude", f"{before}\n{_CLAUDE}")

    def claude_calls(self):
        log = self.home / "claude-calls"
        return log.read_text().splitlines() if log.exists() else []

    def write_listing(self, claude_dir):
        listed = ("pid", "cwd", "kind", "startedAt", "sessionId", "name", "status", "waitingFor")
        entries = [session.entry for session in self.sessions if session.claude_dir == claude_dir]
        rows = [{name: entry[name] for name in listed if name in entry} for entry in entries]
        system.replace(
            self.write(claude_dir / "listing.new", rows + self.unregistered), claude_dir / "listing"
        )

    def add(self, folder, tokens=None, model=OPUS, *, env=None, flags=(), claude_dir=None, id=None, **fields):
        session = Session(self, folder, claude_dir or self.claude_dir, env, flags, id, fields)
        self.sessions.append(session)
        if tokens:
            session.append(reply(tokens, model, cwd=str(session.cwd)))
        session.register()
        return session

    def plug(self, model="mk2", serial="AB12C3D45678"):
        self.decks.append(VirtualDeck(model, self.usb, serial))
        return self.decks[-1]

    def spawn(self, *command, env=None, **options):
        self._processes.append(subprocess.Popen(**self._launch(command, env, options)))
        return self._processes[-1]

    def call(self, *command, env=None, input="", **options):
        options = {"capture_output": True, "text": True, "timeout": 120} | options
        return subprocess.run(input=input, **self._launch(command, env, options))

    def _launch(self, command, env, options):
        env = self.env | (env or {})
        encoding = "utf-8" if options.get("text") else None
        return {
            "args": system.startable(command, env),
            "env": env,
            "cwd": self.home,
            "encoding": encoding,
        } | options

    def ringdeck(self, *arguments, code=0, **options):
        done = self.call(RINGDECK, *arguments, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def status(self, **options):
        return json.loads(self.ringdeck("status", "--json", **options).stdout)

    def start(self, *arguments, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        stop_event = str(uuid.uuid4())
        env = (env or {}) | ({STOP_VARIABLE: stop_event} if system.WINDOWS else {})
        return Running(self.spawn(RINGDECK, *arguments, env=env, text=True, **pipes | options), stop_event)

    def watch(self, **options):
        return self.start("status", "--json", "--watch", **options)

    def close(self):
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
        for deck in self.decks:
            deck.unplug()
        shutil.rmtree(self.home, ignore_errors=True)


def _drop_file_capabilities():
    import ctypes

    drop_capability, dac_override, dac_read_search = 24, 1, 2
    for capability in (dac_override, dac_read_search):
        ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)


# For `preexec_fn`: makes file modes count even when the tests run as root.
without_root_powers = _drop_file_capabilities if sys.platform == "linux" and os.geteuid() == 0 else None
