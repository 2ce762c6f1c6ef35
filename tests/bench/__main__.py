"""Every budget, each with its baseline from the same run. `make bench ARGS="startup soak"` runs some."""

import os
import platform
import sys
import time

from tests.bench.agents import mixed, rollout
from tests.bench.busy import busy, clear
from tests.bench.idle import idle
from tests.bench.link import linked, request
from tests.bench.mod import mod, mod_turn
from tests.bench.names import names
from tests.bench.resident import latency, memory, soak, terminal
from tests.bench.setbacks import hung, unnotified
from tests.bench.short import first_reading, first_status, startup

PARTS = {
    part.__name__: part
    for part in (
        startup,
        first_reading,
        first_status,
        rollout,
        busy,
        mixed,
        clear,
        names,
        latency,
        unnotified,
        hung,
        terminal,
        memory,
        idle,
        mod,
        mod_turn,
        request,
        linked,
        soak,
    )
}

print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores")
began = time.monotonic()
missed = 0
for name in sys.argv[1:] or PARTS:
    for what, figure, budget, holds in PARTS[name]():
        missed += not holds
        print(f"{'ok' if holds else 'MISSED':<7}{what:<38}{figure:<58}{budget}", flush=True)
print(f"{missed} missed, in {time.monotonic() - began:.0f} s")
sys.exit(bool(missed))
