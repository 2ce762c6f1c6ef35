"""One process's session, from real files."""

import os
import time
import uuid

import msgspec
import pytest

from ringdeck.base.files import MB
from ringdeck.config.values import Config
from ringdeck.model.reading import Note
from ringdeck.model.session import Job
from ringdeck.sources.claude import folders
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.tracker import Tracker
from ringdeck.sources.claude.transcript.projects import Projects
from tests.harness.records import (
    HAIKU,
    OPUS,
    SONNET,
    api_error,
    attachment,
    command_on,
    command_output,
    compaction,
    fallback,
    lines,
    prompt,
    record,
    reply,
    tool_call,
    tool_result,
    turn_end,
)

MARKED = f"{SONNET}[1m]"
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/claude-team"
LONG_AGO = 1_700_000_000


class Follower:
    def __init__(self, session):
        self.session = session
        self.tracker = Tracker(session.claude_dir, Projects(session.claude_dir), self._entry())

    def _entry(self):
        return msgspec.convert(self.session.entry, Entry)

    def look(self):
        self.tracker.refresh(self._entry(), shared=False)
        return self.tracker.session(None)

    def gauge(self):
        """The percentage, or the note if the ring is grey or empty."""
        reading = self.look().reading
        return reading.note or reading.pct_used


def look(session):
    return Follower(session).look()


def gauge(session):
    return Follower(session).gauge()


def resumed(world, *records, flags=(), **options):
    """A process that has taken up a session of long ago."""
    session = world.add("api", flags=["claude", *flags], **options)
    session.append(*records or [reply(138_000, at=LONG_AGO)])
    return session


def long_tool_run(model):
    return lines(tool_call("Read", "toolu_1", model=model), tool_result(text="x" * 3 * MB))


LOANS = {
    "a fallback": (OPUS, lambda: [fallback(OPUS, HAIKU), reply(160_000, HAIKU)], 40),
    "a command": (OPUS, lambda: [command_on(HAIKU), reply(160_000, HAIKU, inPlaceOfModel=OPUS)], 40),
    "a command that calls a tool": (
        MARKED,
        lambda: [command_on(HAIKU), long_tool_run(HAIKU), attachment(HAIKU), reply(150_000, HAIKU)],
        15,
    ),
    "a command that falls back": (
        OPUS,
        lambda: [command_on(HAIKU), fallback(HAIKU, SONNET), reply(120_000, SONNET)],
        30,
    ),
    "two in a row": (
        MARKED,
        lambda: [
            *(command_on(HAIKU), long_tool_run(HAIKU), long_tool_run(HAIKU)),
            *(prompt(), command_on(HAIKU), reply(150_000, HAIKU)),
        ],
        15,
    ),
    "a compaction within": (
        OPUS,
        lambda: [
            *(fallback(OPUS, HAIKU), compaction(), prompt(isCompactSummary=True)),
            *(attachment(HAIKU), prompt(isMeta=True), reply(40_000, HAIKU)),
        ],
        10,
    ),
}


@pytest.mark.parametrize("loan", LOANS)
def test_a_borrowed_model_gives_the_tokens_but_not_the_window(world, loan):
    model, records, pct = LOANS[loan]
    session = world.add("api")
    session.append(prompt(), reply(20_000, model), prompt())
    watching = Follower(session)
    session.append(*records())
    for reading in (watching.look().reading, look(session).reading):
        assert (reading.model, reading.pct_used, reading.note) == (model, pct, None)
    session.append(prompt(), reply(100_000, HAIKU))
    assert watching.gauge() == gauge(session) == 50


def test_a_command_with_no_model_lends_nothing(world):
    session = world.add("api", 20_000)
    session.append(prompt(), command_on(None), reply(100_000, HAIKU))
    assert gauge(session) == 50


def test_a_loan_from_an_unknown_model_is_grey(world):
    session = world.add("api")
    session.append(command_on(HAIKU), reply(100_000, HAIKU))
    assert look(session).reading.window_source == "default"


@pytest.mark.parametrize(
    ("flags", "env", "shown"),
    [
        ([], {}, 14),
        (["--model", HAIKU], {"ANTHROPIC_MODEL": OPUS}, 69),
        (["--model=sonnet"], {}, 14),
        (["--model", "opusplan"], {}, Note.RESUMED),
        ([], {"ANTHROPIC_MODEL": HAIKU}, 69),
        ([], {"ANTHROPIC_DEFAULT_OPUS_MODEL": HAIKU}, Note.RESUMED),
        (["--autocompact", "500k"], {}, 28),
        (["--autocompact", "auto"], {}, 14),
        ([], {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "200000"}, 69),
    ],
)
def test_a_resumed_session_before_its_first_request(world, flags, env, shown):
    assert gauge(resumed(world, flags=flags, env=env)) == shown


@pytest.mark.parametrize(
    ("then", "shown"),
    [
        (lambda: [prompt(), reply(140_000)], 35),
        (lambda: [prompt(), api_error()], 35),
        (lambda: [prompt(), fallback(OPUS, HAIKU), reply(140_000, HAIKU)], 35),
        (lambda: [prompt(), command_on(HAIKU), reply(140_000, HAIKU, inPlaceOfModel=OPUS)], 14),
        (lambda: [command_output("Session renamed to: x")], 14),
        (lambda: [prompt()], Note.RESUMED),
    ],
)
def test_the_default_window_comes_with_the_first_request_to_a_model_that_has_one(world, then, shown):
    session = resumed(world)
    session.append(*then())
    assert gauge(session) == shown


def test_a_first_request_that_fails_brings_the_default_window_too(world):
    session = world.add("api")
    session.append(prompt(), attachment(OPUS), api_error())
    session.append(prompt(), command_on(HAIKU), reply(140_000, HAIKU, inPlaceOfModel=OPUS))
    assert gauge(session) == 35


def test_a_resume_takes_the_last_replys_model_and_forgets_a_pending_change(world):
    old = {"at": LONG_AGO}
    lent = reply(20_000, **old), prompt(**old), fallback(OPUS, SONNET, **old), reply(120_000, SONNET, **old)
    session = resumed(world, *lent, command_output("Set model to x", **old))
    assert gauge(session) == 60
    world.write(world.claude_dir / "settings.json", {"model": MARKED})
    assert gauge(session) == 12


def test_a_session_taken_up_later_is_grey_unless_the_process_was_seen_with_that_model(world):
    old = resumed(world, reply(138_000, at=LONG_AGO), turn_end(at=LONG_AGO))
    opus, haiku = world.add("api", 20_000), world.add("api", 20_000, HAIKU)
    followers = Follower(opus), Follower(haiku)
    for session in (opus, haiku):
        session.register(sessionId=old.id, statusUpdatedAt=time.time() * 1000 + 60_000)
    assert [follower.gauge() for follower in followers] == [35, Note.RESUMED]
    assert followers[0].look().finished_at is None
    assert gauge(opus) == Note.RESUMED


def test_a_snapshot_from_before_the_first_request_does_not_size_its_reply(world):
    session = resumed(world)
    session.tell_status_line(138_000, 14)
    watching = Follower(session)
    assert watching.gauge() == 14
    session.append(prompt(), reply(140_000))
    assert watching.gauge() == 35


def test_a_session_moved_to_the_background_has_the_old_transcripts_reading(world):
    job = world.add("api", kind="bg", jobId="2a89")  # a spare process, older than the last reply
    old = world.add("api", 138_000)
    watching_old = Follower(old)
    old.append(record("continued-in", continuedInSessionId=job.id), {"type": "cost-state"})
    world.write(world.claude_dir / "jobs/2a89/state.json", {"movedFromSessionId": old.id})
    watching = Follower(job)
    assert watching.gauge() == 14
    assert (watching.look().kind, watching.look().job) == ("background", Job("2a89", world.claude_dir))
    assert (watching_old.look().kind, watching_old.tracker.conversation.transcript.activity.continued_in) == (
        "interactive",
        job.id,
    )

    old.append(prompt(), reply(300_000))
    assert (watching_old.gauge(), watching_old.tracker.conversation.transcript.activity.continued_in) == (
        75,
        None,
    )
    assert (watching.gauge(), gauge(job)) == (14, Note.NO_REPLY)
    job.append(prompt(), reply(140_000))
    assert watching.gauge() == 35


@pytest.mark.parametrize("typed", ["hello", "<local-command-caveat>"])
def test_a_rewind_shows_with_the_next_thing_typed(world, typed):
    session = world.add("api", 100_000)
    session.append(prompt(parentUuid="first"), reply(200_000), prompt(parentUuid="second"), reply(300_000))
    session.append(prompt(typed, parentUuid="third"))
    assert gauge(session) == 75
    session.append(prompt(typed, parentUuid="first"))
    assert gauge(session) == 25
    session.append(prompt(typed, parentUuid=None))
    assert gauge(session) is Note.NO_REPLY
    session.append(reply(100_000), record("system", subtype="local_command", parentUuid=None))
    assert gauge(session) is Note.NO_REPLY


def test_a_window_set_back_to_auto_is_grey_until_the_next_reply(world):
    session = world.add("api", 100_000)
    session.append(command_output("Auto-compact window for Opus 5.6 set to auto", at=time.time() + 1))
    assert gauge(session) == Note.WINDOW_RESET
    session.append(prompt(), reply(120_000, at=time.time() + 2))
    assert gauge(session) == 30


def test_the_clock_is_set_back(world):
    now = time.time()
    session = world.add("api", startedAt=(now - 600) * 1000)
    repeated = reply(300_000, at=now - 180)
    session.append(repeated, compaction(at=now - 120), reply(30_000, at=now - 60))
    session.tell_status_line(30_000, 8)
    watching = Follower(session)
    session.append(reply(120_000, at=now - 3_600), repeated)
    assert watching.gauge() == gauge(session) == 30
    session.append(compaction(at=now - 3_500), repeated)
    assert watching.gauge() == gauge(session) == Note.COMPACTED


def test_a_repeat_is_known_however_far_back_its_original_stands(world):
    session = world.add("api")
    repeated = reply(300_000)
    session.append(repeated, prompt("x" * 3 * MB), prompt("x" * MB), compaction(at=time.time() + 5))
    session.append(reply(40_000, at=time.time() + 6), repeated)
    assert gauge(session) == 10


def test_a_context_that_has_never_been_small_may_have_raised_the_window(world):
    session = world.add("api")
    session.append(prompt(parentUuid=None), reply(250_000), *[prompt("x" * MB), reply(260_000)] * 3)
    assert gauge(session) == Note.WINDOW_RAISED
    session.append(prompt(), fallback(OPUS, HAIKU), reply(90_000, HAIKU))
    assert gauge(session) == Note.WINDOW_RAISED
    session.append(prompt(), reply(100_000), prompt(), reply(260_000))
    assert gauge(session) == 65
    session.append(compaction(), reply(200_000))
    assert gauge(session) == Note.WINDOW_RAISED


def test_a_window_written_after_the_process_started_is_doubt_unless_it_is_its_own(world):
    own, other = world.add("own"), world.add("other", 150_000)
    own.append(command_output("Auto-compact window for Opus 5.6 set to 600k tokens"))
    own.append(prompt("x" * 2 * MB), prompt("x" * 2 * MB), reply(150_000))
    settings = world.write(world.claude_dir / "settings.json", {"autoCompactWindow": 600_000})
    os.utime(settings, (time.time() + 60,) * 2)
    assert (gauge(own), gauge(other)) == (25, Note.SETTINGS_CHANGED)


def test_an_inference_profile_hides_its_model(world):
    session = world.add("api", 100_000, PROFILE)
    assert gauge(session) == Note.HIDDEN_MODEL
    assert "ringdeck setup" in world.ringdeck("calibrate", PROFILE, code=1).stderr
    session.tell_status_line(100_000, 50, PROFILE, 200_000)
    assert gauge(session) == 50


def test_with_transcripts_off_only_the_status_line_gives_a_reading(world):
    session = world.add("api", status="busy", promptedAt=time.time() * 1000)
    assert gauge(session) == Note.NO_REPLY
    session.register(status="idle")
    assert gauge(session) == Note.NO_TRANSCRIPT
    session.tell_status_line(100_000, 25)
    assert gauge(session) == 25
    session.register(status="busy")
    assert gauge(session) == 25


@pytest.mark.parametrize(("entrypoint", "hidden"), [("sdk-cli", True), ("sdk-py", True), ("sdk-ts", False)])
def test_headless_sessions_are_hidden_and_an_editors_are_not(world, entrypoint, hidden):
    assert Config().settings_for(look(world.add("api", entrypoint=entrypoint))).hide is hidden


def test_managed_drop_ins_merge_over_the_managed_file_by_name(world):
    drop_ins = folders.MANAGED_SETTINGS.with_suffix(".d")
    world.write(folders.MANAGED_SETTINGS, {"autoCompactWindow": 800_000})
    world.write(drop_ins / "10-team.json", {"autoCompactWindow": 500_000})
    world.write(drop_ins / "20-site.json", {"autoCompactWindow": 200_000})
    assert gauge(world.add("api", 100_000, flags=["claude", "--setting-sources", "user"])) == 50


def test_local_settings_of_a_repository_that_is_the_home_folder_do_not_count(world):
    (world.home / ".git").mkdir()
    world.write(world.home / ".claude/settings.local.json", {"autoCompactWindow": 200_000})
    assert gauge(world.add("api", 100_000)) == 25


@pytest.mark.skipif(
    not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a folder away"
)
@pytest.mark.parametrize("given_away", ["", ".git", ".claude"])
def test_local_settings_of_another_users_repository_do_not_count(world, given_away):
    root = world.home / "work/repo"
    world.write(root / ".claude/settings.local.json", {"autoCompactWindow": 200_000})
    (root / ".git").mkdir()
    session = world.add("repo/api", 100_000)
    assert gauge(session) == 50
    os.chown(root / given_away, 12345, -1)
    assert gauge(session) == 25


PLAN, SHELL = tool_call("ExitPlanMode", "plan"), tool_call("Bash", "shell")


@pytest.mark.parametrize(
    ("said", "records", "waiting_for"),
    [
        ("permission prompt", [SHELL, PLAN], "permission"),
        ("permission prompt", [SHELL, PLAN, tool_result("shell")], "plan"),
        ("permission prompt", [PLAN, tool_result("plan"), SHELL], "permission"),
        ("permission prompt", [PLAN, prompt(), SHELL], "permission"),
        ("input needed", [], "question"),
        ("sandbox request", [], "other"),
        ("dialog open", [PLAN], None),
    ],
)
def test_what_it_waits_for(world, said, records, waiting_for):
    session = world.add("api", status="waiting", waitingFor=said, statusUpdatedAt=1_500)
    session.append(*records)
    assert (look(session).waiting_for, look(session).since) == (waiting_for, 1.5)


@pytest.mark.parametrize(
    ("said", "error"),
    [
        ("rate_limit", "rate_limit"),
        ("authentication_failed", "auth"),
        ("server_error", "server"),
        ({}, "other"),
    ],
)
def test_how_it_failed(world, said, error):
    session = world.add("api")
    session.append(api_error(said))
    assert look(session).error == error
    session.register(status="busy")
    assert look(session).error is None


@pytest.mark.parametrize(
    ("then", "finished_at"),
    [
        ([], 7),
        ([prompt(isMeta=True), prompt("<command-name>/rename</command-name>"), command_output("Renamed")], 7),
        ([prompt("/compact"), compaction(), prompt(isCompactSummary=True), command_output("Compacted")], 7),
        ([prompt()], None),
        ([prompt("<command-message>tidy</command-message>")], None),
        ([prompt(), SHELL, prompt([{"type": "text", "text": "[Request interrupted by user]"}])], None),
        ([prompt(), api_error()], None),
        ([prompt(), reply(5), turn_end(pendingBackgroundAgentCount=1)], None),
        ([prompt(), reply(5), turn_end(at=9)], 9),
    ],
)
def test_only_a_completed_turn_has_finished(world, then, finished_at):
    session = world.add("api", 20_000)
    session.append(turn_end(at=7), *then)
    assert look(session).finished_at == finished_at


def test_a_prompt_ends_finished_before_its_record_comes_and_a_busy_command_does_not(world):
    session = world.add("api", 20_000, status="busy", promptedAt=6_000)
    session.append(turn_end(at=7))
    assert look(session).finished_at == 7
    session.register(promptedAt=8_000)
    assert look(session).finished_at is None


def test_the_title_outlasts_a_rename_but_not_a_clear(world):
    session = world.add("api", 20_000)
    watching = Follower(session)
    assert watching.look().title is None
    session.register(name="Fix the login", nameSource="auto")
    assert watching.look().title == "Fix the login"
    session.append({"type": "ai-title", "aiTitle": "Fix the login"})
    session.register(name="release", nameSource="user")
    assert watching.look().title == "Fix the login"
    session.register(name="Fix the login", nameSource="auto", sessionId=str(uuid.uuid4()))
    assert watching.look().title is None


@pytest.mark.parametrize(
    ("head", "branch"),
    [
        ("ref: refs/heads/fix/login\n", "fix/login"),
        ("\ufeffref: refs/heads/hotfix\r\n", "hotfix"),
        ("5790" * 10, None),
        ("ref: refs/heads/.invalid\n", "main"),
    ],
)
@pytest.mark.parametrize("git_dir", ["repo/.git", "main/.git/worktrees/repo"])
def test_the_branch_follows_gits_head_file(world, git_dir, head, branch):
    file = world.write(world.home / "work" / git_dir / "HEAD", "ref: refs/heads/before\n")
    if "worktrees" in git_dir:
        world.write(world.home / "work/repo/.git", f"gitdir: ../{git_dir}\n")
    watching = Follower(world.add("repo/api", 20_000))
    assert watching.look().branch == "before"
    assert file in watching.tracker.all_paths
    world.write(file, head)
    assert watching.look().branch == branch
