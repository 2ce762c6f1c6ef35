"""An eye for the views: it knows only what their faces show, and the manual's rules for reading them."""

from ringdeck.model.faces import ChoiceFace, GlyphKind, Title, ViewText

_SIGNS = {GlyphKind.NEWLINE: "\n", GlyphKind.TAB: "\t"}
_NAMED = {"empty": "", r"\r": "\r"}


def letters_of(glyph):
    if glyph.kind is GlyphKind.SPACES:
        return " " * int(glyph.text or 1)
    if glyph.kind is GlyphKind.ESCAPE:
        return _NAMED[glyph.text] if glyph.text in _NAMED else chr(int(glyph.text[2:], 16))
    if glyph.kind is GlyphKind.MARK:
        return {"json": "json:", "": "="}.get(glyph.text, glyph.text)
    return _SIGNS.get(glyph.kind, glyph.text)


def read_lines(lines):
    """Each text. A line that ends in neither arrow is followed by a space."""
    texts, before = [], None
    for line in lines:
        if before is None or line.kind is not before.kind or line.glyphs[0].kind is GlyphKind.MARK:
            texts.append("")
        elif before.glyphs[-1].kind not in (GlyphKind.JOIN, GlyphKind.NEWLINE):
            texts[-1] += " "
        texts[-1] += "".join(map(letters_of, line.glyphs))
        before = line
    return texts


def read(*pages, of_choice=False):
    """The heading and the text, or a marked choice's text. Each page is a list of faces."""
    titles = [face for face in pages[0] if isinstance(face, Title) and not of_choice]
    texts = [face for faces in pages for face in faces if isinstance(face, ViewText)]
    texts = [face for face in texts if face.is_of_choice == of_choice]
    lines = (line for face in (*titles, *texts) for line in face.lines)
    return read_lines(lines)


def label_on(face):
    return "".join(read_lines(face.lines)) if isinstance(face, ChoiceFace) else None


def labels_of(faces):
    return [label_on(face) for face in faces if isinstance(face, ChoiceFace)]


def all_of(call):
    return [call.tool, *(text for field in call.fields for text in (field.name, field.value))]
