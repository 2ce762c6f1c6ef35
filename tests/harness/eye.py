"""An eye for the views: it knows only what their faces show, and the manual's rules for reading them."""

from ringdeck.model.faces import GlyphKind, RequestText, RequestTitle

_NAMED = {"empty": "", "json": "", r"\n": "\n", r"\r": "\r", r"\t": "\t"}


def letters_of(glyph):
    if glyph.kind is GlyphKind.SPACES:
        return " " * int(glyph.text or 1)
    if glyph.kind is GlyphKind.ESCAPE:
        return _NAMED[glyph.text] if glyph.text in _NAMED else chr(int(glyph.text[2:], 16))
    return glyph.text


def read_lines(lines):
    """Each text. A line that ends in neither the arrow nor a newline is followed by a space."""
    texts, before = [], None
    for line in lines:
        if before is None or line.kind is not before.kind or line.glyphs[0].kind is GlyphKind.MARK:
            texts.append("")
        elif before.glyphs[-1].kind is not GlyphKind.JOIN and before.glyphs[-1].text != r"\n":
            texts[-1] += " "
        texts[-1] += "".join(map(letters_of, line.glyphs))
        before = line
    return texts


def read(*pages):
    """The tool, then each field's name and value. Each page is a list of faces."""
    title = next(face for face in pages[0] if isinstance(face, RequestTitle))
    texts = [face for faces in pages for face in faces if isinstance(face, RequestText)]
    return read_lines(line for face in (title, *texts) for line in face.lines)


def all_of(request):
    if request.question:
        return [request.question.text]
    fields = (field for field in request.fields if (request.tool, field[0]) != ("Bash", "description"))
    return [request.tool, *(text for field in fields for text in field)]
