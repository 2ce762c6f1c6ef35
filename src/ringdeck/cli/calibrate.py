"""`ringdeck calibrate` measures models' windows, and stores them."""

import logging
from argparse import Namespace

from ringdeck.base.errors import UserError
from ringdeck.base.text import plain
from ringdeck.config.file import ConfigFile
from ringdeck.config.values import Config
from ringdeck.gauge.models import MARKER, Row, hides_its_model
from ringdeck.gauge.sizes import short_size
from ringdeck.model.session import CLAUDE
from ringdeck.sources.claude.calibrate import is_claude_model, measure
from ringdeck.sources.monitor import Monitor
from ringdeck.state.calibrated import save_calibrated_row

log = logging.getLogger(__name__)

_OTHER_VENDOR = (
    "{} is not a Claude model, so Claude Code only guesses its window too. "
    "Set `window` in a [[key]] rule of the config."
)
_HIDDEN_MODEL = (
    "{} is an inference profile, whose id hides its model. `ringdeck setup` gives its sessions their window."
)


def main(options: Namespace) -> int:
    models = options.models or _models_in_use(ConfigFile(options.config).load())
    failed = False
    for model in dict.fromkeys(models):
        try:
            if not is_claude_model(model):
                raise UserError(_why_not_calibratable(model))
            row = measure(model, progress=log.info)
            save_calibrated_row(row)
            print(plain(_describe_measured_model(row)), flush=True)
        except UserError as failure:
            log.warning(f"Nothing was stored: {failure}")
            failed = True
    return int(failed)


def _models_in_use(config: Config) -> list[str]:
    with Monitor(Config(claude_dirs=config.claude_dirs)) as monitor:
        sessions = [session for session in monitor.wait_for_report().sessions if session.agent == CLAUDE]
    models = sorted({model.removesuffix(MARKER) for session in sessions if (model := session.reading.model)})
    if not models:
        log.warning(
            "No session has replied yet, so there is nothing to calibrate. Name a model to ask about it."
        )
    # Another vendor's model is a failure only if there is nothing else to do.
    ours = [model for model in models if is_claude_model(model)]
    if not ours:
        return models
    for model in models:
        if model not in ours:
            log.warning(_why_not_calibratable(model))
    return ours


def _why_not_calibratable(model: str) -> str:
    return (_HIDDEN_MODEL if hides_its_model(model) else _OTHER_VENDOR).format(model)


def _describe_measured_model(row: Row) -> str:
    if row.auto_window is None:
        default = "unknown, since DISABLE_COMPACT is set"
    else:
        default = short_size(row.window if row.auto_window == "whole" else row.auto_window)
    assumed = " Claude Code does not know this model, and assumes these figures." if row.assumed else ""
    return f"{row.id}: window {short_size(row.window)}, auto-compact window {default}.{assumed}"
