"""The exact URL that each app gets, and that only an id of its own form goes into one."""

import pytest
from msgspec.structs import replace

from ringdeck.config.values import Config
from ringdeck.desktop.actions import perform_press, predict_focus
from ringdeck.desktop.terminals.urls import OPENER
from ringdeck.model.actions import Focus
from ringdeck.model.focus import Reach
from tests.harness.terminals import can_pose, pose_in_terminal, posix_only
from tests.harness.values import session

pytestmark = posix_only

ID = "019f239d-dd6d-7451-856c-3847cadaf912"
OTHER_ID = "C898A315-42EC-4D5E-93D7-7D34D4AD1C6C"
CLAUDE_DESKTOP = {"entrypoint": "claude-desktop"}
CODEX = {"agent": "codex", "shares_terminal": True}
CODEX_APP = {"CODEX_INTERNAL_ORIGINATOR_OVERRIDE": "Codex Desktop"}
WARP_URL = "warp://session/550e8400e29b41d4a716446655440000"
WARP = {"TERM_PROGRAM": "WarpTerminal", "WARP_FOCUS_URL": WARP_URL}
CMUX = {"TERM_PROGRAM": "ghostty", "CMUX_WORKSPACE_ID": OTHER_ID, "CMUX_SURFACE_ID": ID}
CMUX_APP = "/Applications/cmux.app/Contents/MacOS/cmux"


@pytest.fixture
def press(world):
    """Returns the outcome, which was also predicted, and the URLs that were opened."""
    opened = world.recorder(OPENER[0])

    def press(pid, session_id=ID, **fields):
        pressed = session(pid, **fields)
        pressed = replace(pressed, reading=replace(pressed.reading, session_id=session_id))
        predicted = predict_focus(pressed, Config())
        assert opened() == []
        assert perform_press(Focus(pressed), Config()).reach is predicted.reach
        return predicted.reach, [word for call in opened() for word in call if ":/" in word]

    return press


@pytest.mark.parametrize(
    ("env", "fields", "url"),
    [
        (
            {"CLAUDE_CODE_HOST_SESSION_ID": f"local_{ID}"},
            CLAUDE_DESKTOP,
            f"claude://code/continue?session=local_{ID}",
        ),
        (CODEX_APP, CODEX, f"codex://threads/{ID}"),
        (WARP, {}, WARP_URL),
    ],
)
@pytest.mark.parametrize(("desktop", "reach"), [({}, Reach.THERE), ({"WAYLAND_DISPLAY": "w"}, Reach.NEAR)])
def test_each_app_gets_its_url(world, press, env, fields, url, desktop, reach):
    assert press(world.add("api", env=env | desktop).pid, **fields) == (reach, [url])


@pytest.mark.parametrize(
    ("env", "fields"),
    [
        ({"CLAUDE_CODE_HOST_SESSION_ID": f"local_{ID}&session=last"}, CLAUDE_DESKTOP),
        ({"CLAUDE_CODE_HOST_SESSION_ID": f"local_{ID}"}, {"entrypoint": "cli"}),
        (CODEX_APP, CODEX | {"session_id": "new?prompt=hello"}),
        ({"CODEX_INTERNAL_ORIGINATOR_OVERRIDE": "codex_vscode"}, CODEX),
        (WARP | {"WARP_FOCUS_URL": "warp://action/new_tab"}, {}),
        (WARP | {"WARP_FOCUS_URL": f"{WARP_URL}\n"}, {}),
        (WARP | {"TERM_PROGRAM": "Apple_Terminal"}, {}),
    ],
)
def test_any_other_id_or_app_opens_nothing(world, press, env, fields):
    assert press(world.add("api", env=env).pid, **fields) == (Reach.NOT_THERE, [])


@can_pose
@pytest.mark.parametrize(
    ("terminal", "env", "fields", "urls"),
    [
        (CMUX_APP, CMUX, {}, [f"cmux://workspace/{OTHER_ID}/surface/{ID}"]),
        (CMUX_APP, CMUX | {"CMUX_SURFACE_ID": "../../ssh?host=a"}, {}, []),
        ("xterm", CMUX, {}, []),
        ("xterm", CODEX_APP, CODEX, []),
    ],
)
def test_a_terminals_variables_count_only_in_that_terminal(world, press, terminal, env, fields, urls):
    if "open" not in OPENER:
        world.program("open", "")
    pid, _ = pose_in_terminal(world, "agent", env=env, terminal=terminal)
    assert press(pid, **fields)[1] == urls


@can_pose
def test_a_terminal_that_was_started_from_warp_is_not_warp(world, press):
    world.env |= WARP
    assert press(pose_in_terminal(world, "claude")[0])[1] == []
