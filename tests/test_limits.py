"""Each stated limit, under a cap on memory and on CPU time."""

import json
import os
import sys

import pytest

from ringdeck.base.files import MB
from tests.harness.records import lines, prompt, reply
from tests.harness.world import until

HUGE = (300 if sys.platform == "win32" else 2000) * MB  # Windows writes out every byte of it


def cap():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (250 * MB, 250 * MB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


# Windows has no such caps, and macOS refuses the one on memory. The limits are still tried there.
capped = cap if sys.platform == "linux" else None


def test_the_look_back_ends_at_128_mb(world):
    near = world.add("near", 100_000)
    far = world.add("far", 100_000)
    for session, size in ((near, 127 * MB), (far, HUGE)):
        os.truncate(session.transcript, size)
        session.append(b"\n", prompt())
    watch = world.watch(preexec_fn=capped)  # a single `status` gives up on a slow read
    watch.shows(name="near", pct_used=25, seconds=120)
    until(lambda: "128 MB" in "".join(watch.status["problems"]), 120)
    watch.shows(name="far", pct_used=None)


def test_a_line_over_32_mb_is_skipped(world):
    sessions = world.add("under", 100_000), world.add("over", 100_000)
    watch = world.watch(preexec_fn=capped)
    watch.shows(name="over", pct_used=25)
    for session, size in zip(sessions, (31, 33), strict=True):
        session.append(lines(reply(200_000, text="@")).replace(b"@", b"x" * size * MB))
    sessions[1].register(status="busy")
    watch.shows(name="under", pct_used=50)
    watch.shows(name="over", pct_used=25, state="working")
    from_the_end = world.watch(preexec_fn=capped)
    from_the_end.shows(name="under", pct_used=50)
    from_the_end.shows(name="over", pct_used=25)


def test_a_config_over_1_mb_is_refused(world):
    os.truncate(world.write(world.config, ""), HUGE)
    assert "1 MB" in world.ringdeck("status", code=2, preexec_fn=capped).stderr


def test_a_payload_over_1_mb_is_refused_and_still_reaches_the_users_command(world):
    payload = world.add("api").payload(100_000, 25) + " " * 20 * MB
    done = world.ringdeck("statusline", "--", "cat", input=payload, preexec_fn=capped)
    assert (done.stdout == payload, "1 MB" in done.stderr) == (True, True)
    assert not world.state.exists()
    assert "1 MB" in world.ringdeck("statusline", input=payload, code=1, preexec_fn=capped).stderr


def test_sessions_beyond_512_are_counted(world):
    world.unregistered += [{"sessionId": f"job-{number}", "cwd": "/work/api"} for number in range(3000)]
    world.write_listing(world.claude_dir)
    status = world.status(preexec_fn=capped)
    assert len(status["sessions"]) == 512
    assert status["problems"] == ["2488 more sessions are not shown: the limit is 512."]
    world.ringdeck("preview", preexec_fn=capped)


@pytest.mark.skipif(sys.platform == "win32", reason="there is no /dev/zero")
def test_a_remotes_line_over_4_mb_ends_the_link(world):
    world.write(
        world.config, f'[[remote]]\nhost = "far"\nvia = ["env"]\ncommand = {json.dumps("cat /dev/zero")}'
    )
    assert world.status(preexec_fn=capped)["problems"] == ["far: it sent a line of more than 4 MB."]
