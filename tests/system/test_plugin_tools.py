"""Elgato's own tools: its validator on the installed folder, and its SDK on the tests' stand-in app."""

import base64
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from ringdeck.surfaces.plugin.manifest import documents
from tests.harness.plugin_app import MK2, NEXT, PLUS, SESSION, PluginApp, install_plugin

pytestmark = pytest.mark.system

CLI_VERSION = "1.9.0"
SDK_VERSION = "2.1.2"
CACHE = Path(sys.prefix) / f"elgato-{CLI_VERSION}-{SDK_VERSION}"
# All are read on import, before a test's world replaces the environment.
NPM = shutil.which("npm")
NODE = shutil.which("node")
_NPM_ENVIRONMENT = dict(os.environ)

# It notes what the SDK makes of each event, and draws on whatever appears.
ON_THE_SDK = """
import { appendFileSync } from "node:fs";
import streamDeck from SDK;

const note = (...words) => appendFileSync("seen", JSON.stringify(words) + "\\n");
const place = ({ action }) => [action.device.id, action.coordinates?.row, action.coordinates?.column];
const { actions, devices, system } = streamDeck;
actions.onWillAppear((event) => {
  note("appear", event.action.manifestId, ...place(event));
  if (event.action.isDial()) event.action.setFeedback({ face: PICTURE });
  else event.action.setImage(PICTURE);
});
actions.onWillDisappear((event) => note("disappear", event.action.id));
actions.onKeyDown((event) => note("key down", ...place(event)));
actions.onKeyUp((event) => note("key up", ...place(event)));
actions.onDialDown((event) => note("dial down", ...place(event)));
actions.onDialUp((event) => note("dial up", ...place(event)));
actions.onDialRotate((event) => note("rotate", event.payload.ticks));
actions.onTouchTap((event) => note("tap", event.payload.hold));
devices.onDeviceDidConnect(({ device }) => note("connect", device.name, device.size.columns));
devices.onDeviceDidDisconnect(({ device }) => note("disconnect", device.id));
system.onSystemDidWakeUp(() => note("wake"));
streamDeck.connect();
"""


@pytest.fixture(scope="module")
def elgato():
    assert NPM, "npm is not installed; .ci/run lists the Debian packages"
    if not (CACHE / "ready").exists():
        quietly = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"]
        packages = [f"@elgato/cli@{CLI_VERSION}", f"@elgato/streamdeck@{SDK_VERSION}"]
        subprocess.run(
            [NPM, "install", "--prefix", CACHE, *quietly, *packages], env=_NPM_ENVIRONMENT, check=True
        )
        (CACHE / "ready").touch()
    return CACHE / "node_modules/@elgato"


def test_the_validator_passes_the_installed_folder_with_either_launcher(world, elgato):
    def validate():
        return world.call(NODE, elgato / "cli/bin/streamdeck.mjs", "validate", "--no-update-check", folder)

    folder = install_plugin(world)
    done = validate()
    assert (done.returncode, "Validation successful" in done.stdout) == (0, True), done.stdout + done.stderr

    world.write(folder / "manifest.json", documents("windows.exe", "1.2rc1")["manifest.json"])
    assert validate().returncode == 1, "a launcher that is missing went unnoticed"
    world.write(folder / "windows.exe", "")
    done = validate()
    assert (done.returncode, "Validation successful" in done.stdout) == (0, True), done.stdout + done.stderr


def test_a_plugin_on_elgatos_sdk_understands_the_stand_in(world, elgato):
    picture = Image.new("RGB", (8, 8), "teal")
    png = io.BytesIO()
    picture.save(png, "PNG")
    uri = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    sdk = (elgato / "streamdeck/dist/plugin/index.js").as_uri()
    folder = install_plugin(world)
    world.write(
        folder / "sdk.mjs", ON_THE_SDK.replace("SDK", json.dumps(sdk)).replace("PICTURE", json.dumps(uri))
    )
    world.write(folder / "manifest.json", documents("sdk.mjs", "0.1")["manifest.json"])

    with PluginApp(folder, world.home, [MK2, PLUS], runner=[NODE]) as app:
        key = app.place(SESSION, MK2, 1, 4)
        dial = app.place(NEXT, PLUS, 0, 2, "Encoder")
        app.wait_for(lambda: key.image == dial.image == picture)
        app.press(key)
        app.press(dial)
        app.rotate(dial, -3)
        app.tap(dial, hold=True)
        app.remove(dial)
        app.wake()
        app.wait_for(lambda: key.image)
        app.unplug(PLUS)
        assert app.quit() == 0

    assert [json.loads(line) for line in (folder / "seen").read_text("utf-8").splitlines()] == [
        ["connect", MK2.name, 5],
        ["connect", PLUS.name, 4],
        ["appear", SESSION, MK2.id, 1, 4],
        ["appear", NEXT, PLUS.id, 0, 2],
        ["key down", MK2.id, 1, 4],
        ["key up", MK2.id, 1, 4],
        ["dial down", PLUS.id, 0, 2],
        ["dial up", PLUS.id, 0, 2],
        ["rotate", -3],
        ["tap", True],
        ["disappear", dial.context],
        ["appear", SESSION, MK2.id, 1, 4],
        ["wake"],
        ["disconnect", PLUS.id],
    ]
