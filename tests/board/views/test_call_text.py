"""The text of a tool call: enough to decide by, readable in only one way, and calm where it may be."""

import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringdeck.board.text.typesetting import label_of
from ringdeck.draw import typeface
from ringdeck.model.faces import Control, GlyphKind, LineKind, ViewText
from ringdeck.model.requests import Edit, Field, FieldKind, ToolCall
from tests.harness.desk import PAINTERS, deck
from tests.harness.eye import all_of, labels_of, read
from tests.harness.views import bash, form, mark, notes_of, opened, read_on, tap

PAINTER = PAINTERS(deck("mk2").slots[0])
COMMIT = """git commit -m "$(cat <<'EOF'
Fix rounding of VAT on partial refunds

Refunds rounded each line — not the total — so a credit note could be a
cent off. Round once, at the end, and add a test for a refund of three
items at different rates.

Co-Authored-By: Claude <noreply@anthropic.com>
EOF
)\""""


def edit(old, new, path="/work/s1/a.py", **more):
    return ToolCall("Edit", (Field("file_path", path, FieldKind.PATH),), Edit(old, new, **more))


def escapes_in(faces):
    glyphs = (glyph for face in faces for line in getattr(face, "lines", ()) for glyph in line.glyphs)
    return [glyph.text for glyph in glyphs if glyph.kind is GlyphKind.ESCAPE]


def pictures_of(asks):
    """All that someone sees who marks the first choice, if there is one, and reads to the end."""
    desk = opened(asks)
    pages = read_on(desk)
    for label in labels_of(desk.faces)[:1]:
        pages += read_on(mark(desk, label))
    return tuple(PAINTER.paint(face).tobytes() for faces in pages for face in faces)


def test_a_usual_commit_message_fits_one_page_of_an_mk2_with_no_alarm():
    call = bash(COMMIT, rule=("git commit *",))
    faces = opened(call).faces
    assert (read(faces), notes_of(faces), escapes_in(faces)) == (all_of(call), (), [])
    assert (labels_of(faces), faces[-1]) == (["Don't ask again"], Control.ALLOW)


def test_what_decides_the_damage_is_shown():
    def shown(**more):
        return read(opened(bash("rm -rf ./*", **more)).faces)[1:-2]

    assert shown(folder="/work/s1") == []
    assert shown(folder="/work/s1/build") == ["runs in", "build"]
    assert shown(folder="/") == ["runs in", "/"]
    assert shown(overwrites=True) == ["overwrites"]
    assert read(opened(bash("ls /", warning="Outside the project")).faces)[2:] == [
        "ls /",
        "Outside the project",
    ]


def test_an_edit_is_its_changed_lines_with_one_around_each_and_where_they_are():
    old, new = "x = 1\na\nb\nc\nd\ny = 1", "x = 2\na\nb\nc\nd\ny = 2"
    shown = read(opened(edit(old, new, before="if is_admin:\n  ", after="0\nend", line=7), model="xl").faces)
    assert shown[2:8] == ["a.py", "line 7", "=if is_admin:", "-  x = 1", "+  x = 2", "=a"]
    assert shown[8:] == ["line 12", "=d", "-y = 10", "+y = 20", "=end"]
    assert read(opened(edit(old, new)).faces)[5:9] == ["=a", "=b", "=c", "=d"], "with no line number"


def test_a_short_line_of_an_edit_is_not_split_between_keys():
    faces = opened(edit("level = 1", "level = 9", before="if is_admin:\n    ", line=5)).faces
    assert {face.lines[0].glyphs[0].kind for face in faces[2:] if isinstance(face, ViewText)} == {
        GlyphKind.MARK
    }


@pytest.mark.parametrize(
    "path", ["/work/s12/a", "/work/s1/../a", "/work/s1//etc/a", "/work/s1/~/a", "/work/s1/", "/etc/a"]
)
def test_a_path_that_could_be_misread_stays_whole(path):
    assert read(opened(edit("a", "b", path)).faces)[2] == path


@pytest.mark.parametrize(
    ("letter", "escape"),
    [
        *(("\x1b", r"\x1b"), ("\r", r"\r"), ("\xa0", r"\xa0"), ("\u202e", "U+202E"), ("\u200b", "U+200B")),
        *(("\u0301", "U+0301"), ("\u3164", "U+3164"), ("\u2019", "U+2019"), ("\u2013", "U+2013")),
        *(("\u02bc", "U+02BC"), ("\u0456", "U+0456"), ("\ufb01", "U+FB01"), ("\ud83d", "U+D83D")),
    ],
    ids=ascii,
)
def test_what_could_deceive_is_escaped(letter, escape):
    assert escapes_in(opened(bash(f"a{letter}b")).faces) == [escape]


def test_ordinary_text_raises_no_alarm_but_a_word_that_passes_for_a_latin_one_does():
    call = bash("echo Größe café — привет…\n\tdone")
    assert (read(opened(call).faces), escapes_in(opened(call).faces)) == (all_of(call), [])
    assert escapes_in(opened(bash("\u0441\u0440 a b")).faces) == ["U+0441", "U+0440"]
    assert escapes_in(opened(form("It\u2019s “fine”", "pr\u043ed")).faces) == ["U+043E"]


def test_an_option_in_japanese_is_spelled_out_where_no_font_has_it(monkeypatch):
    monkeypatch.setattr(typeface, "_east_asian", typeface.bundled)
    assert labels_of(opened(form("はい", "いいえ")).faces) == ["hai", "iie"]


def test_options_that_are_spelled_alike_have_numbers_and_show_their_codes(monkeypatch):
    monkeypatch.setattr(typeface, "_east_asian", typeface.bundled)
    desk = opened(form("是", "事"))
    assert labels_of(desk.faces) == ["Shi", "Shi"]
    assert [face.number for face in desk.faces[10:12]] == ["1/2", "2/2"]
    assert [tap(desk, key) or escapes_in(desk.faces[1:10]) for key in (10, 11)] == [["U+662F"], ["U+4E8B"]]


def test_recommended_is_not_broken():
    lines = opened(form("Index (Recommended)")).faces[11].lines
    assert ["".join(glyph.text for glyph in line.glyphs) for line in lines] == ["Index", "(Recommended)"]


def test_no_two_letters_that_a_value_shows_as_they_are_look_the_same():
    letters = [letter for letter in map(chr, range(0x21, 0x2200)) if typeface.bundled().has(letter)]
    drawn = {}
    for letter in letters:
        picture = PAINTER.paint(ViewText(label_of(letter, PAINTER, LineKind.VALUE)[0])).tobytes()
        drawn.setdefault(picture, []).append(letter)
    assert len(letters) > 700
    assert [same for same in drawn.values() if len(same) > 1] == []


def test_requests_that_would_do_different_things_never_give_the_same_pictures():
    texts = ["a", "a ", "a\n", "a\\n", "a\t", "a b", "a\nb", "a  b", "a\n\nb", "", "empty", "5", "json5"]
    write = ToolCall("Write", (Field("content", "a"),))
    requests = [
        *map(bash, texts),
        *(bash("a", folder=text) for text in texts if text),
        *(bash("a", rule=rule) for rule in [("a",), ("a b",), ("a", "b"), ("a\nb",), ("a *",)]),
        *(
            edit(old, new)
            for old, new in itertools.permutations(["a", "a\n", "\na", "a\nb", "a\n\nb", ""], 2)
        ),
        *(edit("1", "2", before=f"if {who}:\n", line=3) for who in ("is_guest", "is_admin")),
        *(edit("a\nb\n1", "a\nb\n2", line=line) for line in (3, 40)),
        *(edit(f"{top}\nb\n1", f"{top}\nb\n2") for top in "xy"),
        ToolCall("Bash", (Field("command", "5", FieldKind.JSON),)),
        ToolCall("Bash", (Field("command", "a"), Field("b", "c"))),
        ToolCall("Bash", (Field("runs in", "a"), Field("command", "a"))),
        write,
        ToolCall("Write", write.fields, overwrites=True),
        *(form(("A", description)) for description in ("", "keep", "delete")),
        *(form("word " * 20 + end) for end in ("keep", "delete")),
    ]
    seen = {}
    for asks in requests:
        assert seen.setdefault(pictures_of(asks), asks) == asks


TEXT = st.text(max_size=20) | st.text("iW-/,  \n\t\u202e", max_size=120)


@given(TEXT, st.lists(st.tuples(TEXT, TEXT), max_size=3), st.sampled_from(["mini", "mk2", "plus", "studio"]))
def test_with_allow_the_pages_say_all_and_no_break_hides_or_suggests_a_space(tool, fields, model):
    call = ToolCall(tool, tuple(itertools.starmap(Field, fields)))
    desk = opened(call, model=model)
    pages = read_on(desk)
    if Control.ALLOW in desk.faces:
        assert (read(*pages), tap(desk, Control.ALLOW).allows) == (all_of(call), True)
    for faces in pages:
        for slot, face in zip(desk.inputs.devices[0].slots, faces, strict=True):
            for line in getattr(face, "lines", ()):
                assert sum(map(PAINTERS(slot).share_of_line, line.glyphs)) <= 1.000001
                shape = "".join(" " if glyph.text == " " else glyph.kind.name[0] for glyph in line.glyphs)
                assert not re.search("(?<!L) | (?!L)", shape), "a bare gap lies between two letters"
