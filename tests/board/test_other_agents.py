from ringdeck.board.text import describe
from ringdeck.model.reading import Note
from ringdeck.model.report import Allowance, Report, Usage
from ringdeck.model.session import State
from tests.harness.desk import WALL, Desk
from tests.harness.values import session


def test_only_an_open_call_of_codexs_is_a_tool_in_doubt_and_a_rule_can_pick_an_agent():
    codex = session(1, agent="codex", state=State.UNKNOWN, may_be_asking=True, since=WALL - 130)
    other = session(2, agent="mine", state=State.UNKNOWN, since=WALL - 130)
    desk = Desk(other, codex, session(3), toml='[[key]]\nagent = "Codex"\nposition = 1')
    assert [(face.tag, face.caption) for face in desk.faces[:3]] == [
        ("codex", "tool? 2m"),
        ("mine", ""),
        ("", ""),
    ]
    assert desk.show(codex.gone_stale(Note.NOT_ANSWERING))[0].caption == ""


def test_next_is_never_calm_while_a_tool_is_in_doubt_and_takes_a_sure_wait_first():
    codex = session(1, agent="codex", state=State.UNKNOWN, may_be_asking=True, since=WALL - 130)
    desk = Desk(codex, toml='[[key]]\nposition = 1\nshow = "next"')
    assert desk.faces[0].caption == "tool? 2m"
    waiting = session(2, state=State.WAITING, since=WALL)
    assert desk.show(codex, waiting)[0].words == "waiting"


def test_a_usage_key_shows_its_agents_plan_or_with_none_named_the_first_that_is_known():
    def usage(percent, agent):
        return Usage("", WALL, Allowance(percent, WALL + 600, WALL), agent=agent)

    rules = ("", 'agent = "codex"', 'agent = "claude"')
    toml = "".join(f'[[key]]\nposition = {n}\nshow = "usage"\n{rule}\n' for n, rule in enumerate(rules, 1))
    desk = Desk(report=Report(usage=(Usage("/reset", WALL),), agent_usage=(usage(64, "codex"),)), toml=toml)
    shown = [(face.bars[0].fill, face.footer[-1]) for face in desk.faces[:3]]
    assert shown == [(64, "codex"), (64, "codex"), (0, "no usage")]
    desk.change(report=Report(usage=(usage(42, "claude"),), agent_usage=(usage(64, "codex"),)))
    assert [face.bars[0].fill for face in desk.faces[:3]] == [42, 64, 42]
    desk.change(report=Report(usage=(usage(42, "claude"),)))
    desk.press(1)
    assert desk.faces[1] == describe.CODEX_USAGE_NEVER_SEEN


def test_a_period_of_any_length_has_a_bar_with_its_own_pace():
    month = {43_200: Allowance(64, WALL + 3 * 86_400, WALL)}
    report = Report(agent_usage=(Usage("", WALL, agent="codex", other_periods=month),))
    face = Desk(report=report, toml='[[key]]\nposition = 1\nshow = "usage"').faces[0]
    assert [(bar.label, bar.fill, bar.tick) for bar in face.bars] == [("5 h", 0, None), ("30 d", 64, 90)]
