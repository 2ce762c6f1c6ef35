"""Two ringdecks watch each session, one with the status line route and one without."""

import time

MATCH, GREY, WRONG = "matches", "is grey", "is wrong in colour"


class Judge:
    def __init__(self, lab):
        self.lab = lab
        world = lab.world
        world.ringdeck("statusline", "install")
        self.with_route = world.watch()
        self.files_only = world.watch(env={"XDG_STATE_HOME": str(world.home / "no-snapshots")})

    def start_late(self):
        """From here on, the files are read by a ringdeck that saw none of what went before."""
        self.files_only.stop()
        self.files_only = self.lab.world.watch(
            env={"XDG_STATE_HOME": str(self.lab.world.home / "no-snapshots")}
        )

    def verdict(self, watch, claude):
        row = next((row for row in watch.status["sessions"] if row["pid"] == claude.pid), None)
        if row is None:
            return "is missing"
        if row["window_source"] == "default" and row["tokens_used"]:
            return GREY
        return MATCH if (row["session_id"], row["tokens_used"], row["pct_used"]) == claude.shown() else WRONG

    def expect(self, claude, tokens, pct, files=MATCH):
        """`tokens` and `pct` are what Claude Code shows once the step is over, so no old state can pass."""
        wanted = (tokens, pct), MATCH, files
        deadline = time.monotonic() + 30
        while True:
            seen = (
                claude.shown()[1:],
                self.verdict(self.with_route, claude),
                self.verdict(self.files_only, claude),
            )
            if seen == wanted or time.monotonic() > deadline:
                break
            time.sleep(0.1)
        assert seen == wanted, (
            self.with_route.status,
            self.files_only.status,
            claude.pane and claude.screen(),
        )

    def turn(self, claude, tokens, pct, more="", files=MATCH):
        claude.say(f"@use={tokens} {more}".strip())
        self.expect(claude, tokens, pct, files)

    def warm(self, *flags, pct=5, files=MATCH, **options):
        """A session after a small first turn, since a large one raises its window."""
        claude = self.lab.start(*flags, **options)
        self.expect(claude, None, None)
        self.turn(claude, 20_000, pct, files=files)
        return claude
