"""Reads the plan usage that the status line saves."""

from pathlib import Path

from ringdeck.model.usage import Allowance, Usage
from ringdeck.sources.claude.statusline.ledger import Sighting
from ringdeck.sources.claude.statusline.store import load_usage, usage_key, usage_path


class UsageReader:
    def __init__(self, claude_dir: Path) -> None:
        self._claude_dir = claude_dir
        self.paths = [usage_path()]

    def read(self, now: float) -> Usage | None:
        """None if no session of this config folder has ever reported any. `now` is the wall clock."""
        ledgers = load_usage().get(usage_key(self._claude_dir), {})
        best = {window: sighting for window, ledger in ledgers.items() if (sighting := ledger.best)}
        if not best:
            return None
        return Usage(
            claude_dir=str(self._claude_dir),
            seen_at=int(max(sighting.seen_at for sighting in best.values())),
            five_hour=_allowance(best.get("five_hour"), now),
            seven_day=_allowance(best.get("seven_day"), now),
        )


def _allowance(sighting: Sighting | None, now: float) -> Allowance | None:
    if sighting is None or sighting.resets_at <= now:
        return None
    return Allowance(pct_used=int(sighting.pct + 0.5), resets_at=sighting.resets_at)
