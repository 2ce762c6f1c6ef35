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


def test_each_usage_key_shows_only_its_own_agents_plan():
    def usage(percent, agent):
        return Usage("", WALL, Allowance(percent, WALL + 600, WALL), agent=agent)

    toml = '[[key]]\nposition = 1\nshow = "usage"\n[[key]]\nposition = 2\nshow = "usage"\nagent = "codex"'
    desk = Desk(report=Report(agent_usage=(usage(64, "codex"),)), toml=toml)
    assert [(face.bars[0].fill, face.footer[-1]) for face in desk.faces[:2]] == [
        (0, "no usage"),
        (64, "codex"),
    ]
    desk.change(report=Report(usage=(usage(42, "claude"),)))
    assert [face.bars[0].fill for face in desk.faces[:2]] == [42, 0]
    desk.press(1)
    assert desk.faces[1] == describe.CODEX_USAGE_NEVER_SEEN
