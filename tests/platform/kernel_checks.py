"""Runs inside QEMU. It follows docs/setup.md as an ordinary user, with the real hidapi, udev and systemd."""

import faulthandler
import os
import re
import signal
from pathlib import Path
from subprocess import PIPE, STDOUT

from ringdeck.surfaces.hid.access import UDEV_RULE_PATH
from tests.harness.homes import contents_of
from tests.harness.pixels import has_arc, is_black
from tests.harness.records import reply
from tests.harness.world import RINGDECK, World
from tests.platform.gadget import SCISSOR_MK2, GadgetDeck
from tests.platform.kernel import MODULES, VERDICT
from tests.platform.supplies import call
from tests.platform.tally import Tally, soon

UID = 1000


class Desk(World):
    """A world that belongs to the user at the screen, and has no stand-in for hidapi."""

    def __init__(self):
        super().__init__()
        call("useradd", "-u", str(UID), "-d", self.home, "dev")
        Path("/etc/sudoers.d/dev").write_text("Defaults !fqdn\ndev ALL=(ALL) NOPASSWD: ALL\n")
        for name in ("PYTHONPATH", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
            del self.env[name]
        self.env |= {"PATH": f"{self.bin}:/usr/bin", "XDG_RUNTIME_DIR": f"/run/user/{UID}"}
        self.pressed = self.home / "pressed"
        self.write(
            self.home / ".config/ringdeck/config.toml",
            f'[[key]]\ncwd = "~/work/api"\npress = ["touch", "{self.pressed}"]\n',
        )
        self.session = self.add("api", 138_000)
        call("chown", "-hR", "dev:", self.home)
        self.deck = GadgetDeck(self.usb)

    def _launch(self, command, env, options):
        return super()._launch(command, env, options | {"user": UID, "group": UID, "extra_groups": []})

    def says(self, *command):
        done = self.call(*command)
        return done.stdout + done.stderr

    def answers_yes(self, *arguments):
        """Runs ringdeck on a terminal, with Enter typed for each question."""
        controller, tty = os.openpty()
        process = self.spawn(RINGDECK, *arguments, stdin=tty, stdout=PIPE, stderr=STDOUT, text=True)
        os.write(controller, b"\n" * 10)
        return process.communicate(timeout=300)[0]

    def log_in(self):
        on_screen = ["-p", "TTYPath=/dev/tty1", "-p", "StandardInput=tty"]
        call("systemd-run", "-q", "--collect", *on_screen, "agetty", "--autologin", "dev", "-", "linux")
        soon(lambda: self.says("systemctl", "--user", "is-system-running").strip() in ("running", "degraded"))

    def log_out(self):
        call("loginctl", "terminate-user", "dev")
        soon(lambda: not Path(f"/run/systemd/users/{UID}").exists())

    def service(self, field):
        return self.says("systemctl", "--user", "show", "ringdeck", "--value", "-p", field).strip()

    def draws(self, percent=50):
        return soon(lambda: any(has_arc(self.deck, key, "green", percent) for key in (0, 2)), 180)

    def clears(self):
        return soon(lambda: all(is_black(self.deck.keys.get(key)) for key in range(15)))

    def obeys_a_press(self):
        self.pressed.unlink(missing_ok=True)
        self.deck.press(0)
        return soon(self.pressed.exists)


def check_run(check, desk):
    run = desk.start("run")
    check("the first MK.2 needs no rule, since systemd has one", desk.draws(35), run.log)
    desk.session.append(reply(200_000))
    check("a reply changes its key", desk.draws(), run.log)
    desk.deck.replug(SCISSOR_MK2)
    advice = soon(lambda: re.search(r"echo '.*=hidraw", run.log))
    check("a newer one is refused, with the rule to add", advice and not desk.deck.keys, run.log)
    call("sh", "-c", advice[0].replace("sudo ", ""))
    check("with that rule, it draws without a replug", desk.draws(), run.log)
    check("a press runs its command", desk.obeys_a_press(), run.log)
    descriptors = len(os.listdir(f"/proc/{run.pid}/fd"))
    for count in (1, 2):
        desk.deck.replug(SCISSOR_MK2)
        check(f"it draws and obeys after replug {count}", desk.draws() and desk.obeys_a_press(), run.log)
    check("no descriptor leaks", soon(lambda: len(os.listdir(f"/proc/{run.pid}/fd")) <= descriptors))
    check("Ctrl-C clears the keys", run.stop(signal.SIGINT) == 0 and desk.clears(), run.log)
    check.has("doctor opens the deck", desk.says(RINGDECK, "doctor", "--all"), "can be opened")


def check_service(check, desk):
    said = desk.says(RINGDECK, "service", "install")
    check("the service draws and obeys", "started" in said and desk.draws() and desk.obeys_a_press(), said)
    crashed = desk.service("MainPID")
    assert int(crashed), "the service is not running"
    os.kill(int(crashed), signal.SIGKILL)
    desk.deck.forget()
    check("it restarts after a crash", desk.draws() and desk.service("MainPID") != crashed)
    desk.log_out()
    check("logging out clears the keys", desk.clears())
    desk.log_in()
    check("it starts at login", desk.draws())
    said = desk.says(RINGDECK, "service", "uninstall")
    check("uninstalling it clears the keys", "is removed" in said and desk.clears(), said)
    check.has("the unit is gone", desk.service("LoadState"), "not-found")


def check_setup(check, desk):
    """From a home with nothing of ringdeck's, and a deck that needs the rule."""
    check.has("uninstall names the rule", desk.says(RINGDECK, "uninstall", "-y", "--purge"), "sudo rm")
    UDEV_RULE_PATH.unlink()
    call("udevadm", "control", "--reload")
    desk.deck.replug(SCISSOR_MK2)
    before = contents_of(desk.home)
    said = desk.says(RINGDECK, "setup", "--yes")
    check("setup --yes runs no sudo", "service is installed" in said and not UDEV_RULE_PATH.exists(), said)
    said = desk.answers_yes("setup")
    check("setup adds the rule with sudo, and the deck draws", UDEV_RULE_PATH.exists() and desk.draws(), said)
    check(
        "Next and Usage are its first keys",
        soon(lambda: all(k in desk.deck.keys and not is_black(desk.deck.keys[k]) for k in (0, 1))),
    )
    said = desk.says(RINGDECK, "uninstall", "--yes", "--purge")
    check("uninstall clears the keys", desk.clears(), said)
    after = contents_of(desk.home)
    check("the home folder is as it was", after == before, after.items() ^ before.items())


def main():
    faulthandler.dump_traceback_later(1000, exit=True)
    check = Tally()
    call("modprobe", "-a", *MODULES)
    desk = Desk()
    desk.log_in()
    check_run(check, desk)
    check_service(check, desk)
    check_setup(check, desk)
    check("the deck understood every report", desk.deck.brightness and not desk.deck.faults, desk.deck.faults)
    if check.report():
        print(VERDICT)


if __name__ == "__main__":
    main()
