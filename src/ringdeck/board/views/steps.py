"""What a view has to decide, as data: a tool call, a plan, each question of a form, or the menu."""

import re

from msgspec import Struct

from ringdeck.board.text.typesetting import Paragraph
from ringdeck.board.views.call_text import text_of
from ringdeck.model.acts import ActKind, LinkedSession
from ringdeck.model.faces import Control, LineKind
from ringdeck.model.requests import Form, Option, Plan, Question, Request, ToolCall
from ringdeck.model.session import Session, State

_MOST_OPTIONS = 50
_MOST_HEADINGS = 12
_LONGEST_HEADING = 80
_CODE_BLOCK = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^#{1,6} +(\S.*)", re.MULTILINE)


class Choice(Struct, frozen=True):
    label: str
    control: Control  # that the last key is while this is marked
    text: tuple[Paragraph, ...] = ()  # shown once it is marked
    is_dim: bool = False


class Step(Struct, frozen=True, kw_only=True):
    """One decision. Its text, and that of a marked choice, must be shown whole unless `may_go_unread`."""

    heading: str = ""
    text: tuple[Paragraph, ...] = ()
    last_words: str = ""  # of which as much of the end is shown as fits one page
    choices: tuple[Choice, ...] = ()
    takes_several: bool = False
    may_go_unread: bool = False
    refusal: Control | None = Control.DENY  # the second last key
    approval: Control | None = None  # the last
    needs_choice: bool = False


class Menu(Struct, frozen=True):
    """What can be done in one conversation now."""

    session_id: str
    turn: str
    acts: tuple[tuple[ActKind, str], ...]  # each with its text. Stop is the last.
    has_reading: bool
    last_reply: str


def menu_of(session: Session, link: LinkedSession, prompts: tuple[str, ...]) -> Menu | None:
    """Return what can be done in a session now, or None if nothing can."""
    everything = (ActKind.COMPACT, ""), *((ActKind.PROMPT, each) for each in prompts), (ActKind.STOP, "")
    acts = tuple((kind, text) for kind, text in everything if kind in link.acts)
    has_reading = session.reading.tokens_used is not None
    can_act = any(has_reading or kind is not ActKind.COMPACT for kind, _ in acts)
    if not can_act or session.stale or session.state is State.WAITING:
        return None
    return Menu(link.session_id, link.turn, acts, has_reading, link.last_reply)


def steps_of_request(request: Request, cwd: str | None) -> list[Step]:
    match request.asks:
        case ToolCall() as call:
            return [_call_step(call, cwd)]
        case Plan(text=text):
            return [_plan_step(text)]
        case Form(questions=questions) if all(len(each.options) <= _MOST_OPTIONS for each in questions):
            return [_question_step(each, at + 1, len(questions)) for at, each in enumerate(questions)]
    return [Step(heading="request", approval=Control.TOO_LONG)]


def _call_step(call: ToolCall, cwd: str | None) -> Step:
    grants = (LineKind.ALERT, "allows"), *((LineKind.ADDED, each) for each in call.rule)
    choices = (Choice("Don't ask again", Control.ALLOW_ALWAYS, grants),) if call.rule else ()
    return Step(heading=call.tool, text=tuple(text_of(call, cwd)), choices=choices, approval=Control.ALLOW)


def _plan_step(plan: str) -> Step:
    headings = _HEADING.findall(_CODE_BLOCK.sub("", plan)) or plan.strip().splitlines()[:1]
    cut = (each if len(each) <= _LONGEST_HEADING else each[:_LONGEST_HEADING] + "…" for each in headings)
    lines = [(LineKind.PROSE, f"• {each}" if number else each) for number, each in enumerate(cut)]
    meaning = LineKind.PROSE, "It may then edit files without asking."
    return Step(
        heading="plan",
        text=(*lines[:_MOST_HEADINGS], (LineKind.NOTE, "The rest is in the terminal.")),
        choices=(Choice("Accept edits", Control.APPROVE_EDITS, (meaning,)),),
        may_go_unread=True,
        refusal=Control.KEEP_PLANNING,
        approval=Control.APPROVE,
    )


def _question_step(question: Question, number: int, count: int) -> Step:
    def choice_of(option: Option) -> Choice:
        description = ((LineKind.PROSE, option.description),) if option.description else ()
        return Choice(option.label, Control.ANSWER, description)

    hint = [(LineKind.NOTE, "One or more")] if question.takes_several else []
    return Step(
        heading=f"question {number}/{count}" if count > 1 else "question",
        text=((LineKind.PROSE, question.text), *hint),
        choices=tuple(map(choice_of, question.options)),
        takes_several=question.takes_several,
        approval=Control.ANSWER,
        needs_choice=True,
    )


def step_of_menu(menu: Menu, has_controls: bool) -> Step:
    """Return the menu, whose choices are its acts in their order. With controls, Stop is one of those."""
    choices = []
    for kind, text in menu.acts:
        if kind is ActKind.COMPACT:
            choices.append(Choice("Compact", Control.COMPACT, is_dim=not menu.has_reading))
        elif kind is ActKind.PROMPT:
            choices.append(Choice(text, Control.SEND))
        elif not has_controls:
            choices.append(Choice("Stop", Control.STOP))
    return Step(
        last_words=menu.last_reply if choices else "",
        choices=tuple(choices),
        may_go_unread=True,
        refusal=Control.STOP if len(choices) < len(menu.acts) else None,
        approval=next((choice.control for choice in choices if not choice.is_dim), None),
        needs_choice=True,
    )
