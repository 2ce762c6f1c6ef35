"""ringdeck's listener for mods, with no board before it, so that any act can be tried in any state."""

import itertools
import time

from ringdeck.model.acts import BEGIN_WITHIN, Act, ActKind, ActStage
from ringdeck.sources.mods.listener import ModListener
from tests.harness.world import until


class Acts:
    def __init__(self):
        self.progress = []
        self.listener = ModListener(self.progress.append, lambda: None)
        self.listener.listen(True)
        self._ids = itertools.count(1)

    def offer(self, kind, pid, session_id, text="", within=BEGIN_WITHIN):
        fields = {"kind": ActKind(kind), "text": text, "pid": pid, "session_id": session_id}
        act = Act(id=next(self._ids), deadline=time.monotonic() + within, **fields)
        self.listener.offer(act)
        return act

    def stages(self, act):
        return [each.stage for each in self.progress if each.act_id == act.id]

    def end_of(self, act):
        return until(lambda: [stage for stage in self.stages(act) if stage is not ActStage.BEGUN], 60)[0]

    def close(self):
        self.listener.close()
