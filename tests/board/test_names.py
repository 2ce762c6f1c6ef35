from hypothesis import given
from hypothesis import strategies as st

from ringdeck.board.names import Namer, Naming
from ringdeck.draw.keys import KeyPainter
from ringdeck.draw.typeface import Typeface

PAINTER = KeyPainter((72, 72), Typeface())


def names(*namings, namer=None):
    return list((namer or Namer(PAINTER)).names(dict(enumerate(namings))).values())


def test_a_long_name_keeps_both_ends():
    [name] = names(Naming("payments-service-v2"))
    assert (name[:3], name[-3:], "…" in name) == ("pay", "-v2", True)


def test_names_that_shorten_alike_show_what_differs():
    assert names(Naming("payments-eu-service"), Naming("payments-us-service")) == [
        "…eu-service",
        "…us-service",
    ]


def test_one_folder_on_two_branches_shows_the_branch():
    assert names(Naming("api", "main"), Naming("api", "fix-the-login")) == ["api:main", "fix-the-login"]


def test_twins_keep_their_numbers():
    namer, api = Namer(PAINTER), Naming("api", "main")
    assert namer.names({1: api, 2: api, 3: api}) == {1: "api 1", 2: "api 2", 3: "api 3"}
    assert namer.names({2: api, 3: api, 4: api}) == {2: "api 2", 3: "api 3", 4: "api 1"}


def test_the_host_tells_keys_apart():
    assert names(Naming("api"), Naming("api", host="devbox")) == ["api", "api"]


def test_missing_glyphs_are_transliterated_and_control_characters_spelled_out():
    namings = Naming("東京"), Naming("Привет"), Naming("cafe\u0301"), Naming("\x1b[1m"), Naming("🚀")
    assert names(*namings) == ["DongJing", "Привет", "café", "\\x1b[1m", "rocket"]


TEXT = (
    st.text(max_size=40)
    | st.text("aW 1…", max_size=30)
    | st.sampled_from(["api", "api 1", "api:main", "main"])
)


@given(st.lists(st.builds(Naming, TEXT, st.none() | TEXT), max_size=8))
def test_any_names_fit_their_keys_and_differ(namings):
    shown = names(*namings, *namings[:2])
    assert all(map(PAINTER.fits, shown))
    assert len(set(shown)) == len(shown)
