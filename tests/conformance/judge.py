"""Three ringdecks watch each session: one has only the mod, one the status line, and one only the files."""

import time

MATCH, GREY, WRONG = "matches", "is grey", "is wrong in colour"


class Judge:
    def __init__(self, lab):
        self.lab = lab
        world = lab.world
        mods_state = {"XDG_STATE_HOME": str(world.home / "only-the-mod")}
        settings = (world.claude_dir / "settings.json").read_bytes()
        world.ringdeck("setup", "--yes", env=mods_state)
        assert (world.claude_dir / "settings.json").read_bytes() == settings
        self.with_mod = world.watch(env=mods_state)
        world.ringdeck("statusline", "install")
        self.with_status_line = world.watch()
        self.files_only = world.watch(env={"XDG_STATE_HOME": str(world.home / "no-snapshots")})

    @property
    def watches(self):
        return self.with_mod, self.with_status_line, self.files_only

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
        if watch is self.with_mod and row["window_source"] != "agent":
            return "is not the mod's"
        if row["window_source"] == "default" and row["tokens_used"]:
            return GREY
        return MATCH if (row["session_id"], row["tokens_used"], row["pct_used"]) == claude.shown() else WRONG

    def expect(self, claude, tokens, pct, files=MATCH):
        """`tokens` and `pct` are what Claude Code shows once the step is over, so no old state can pass."""
        wanted = (tokens, pct), MATCH, MATCH, files
        deadline = time.monotonic() + 30
        while True:
            seen = claude.shown()[1:], *(self.verdict(watch, claude) for watch in self.watches)
            if seen == wanted or time.monotonic() > deadline:
                break
            time.sleep(0.1)
        assert seen == wanted, ([watch.status for watch in self.watches], claude.pane and claude.screen())

    def turn(self, claude, tokens, pct, more="", files=MATCH):
        claude.say(f"@use={tokens} {more}".strip())
        self.expect(claude, tokens, pct, files)

    def warm(self, *flags, pct=5, files=MATCH, **options):
        """A session after a small first turn, since a large one raises its window."""
        claude = self.lab.start(*flags, **options)
        self.expect(claude, None, None)
        self.turn(claude, 20_000, pct, files=files)
        return claude
