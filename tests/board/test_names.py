import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringdeck.board.devices import Shape
from ringdeck.board.fitting import NameFitter
from ringdeck.board.names import Namer
from ringdeck.draw.painter import Painter
from ringdeck.draw.typeface import bundled
from tests.harness.desk import Desk, deck
from tests.harness.values import session

KEY = Painter(Shape.KEY, (72, 72), bundled())
PANEL = Painter(Shape.PANEL, (200, 100), bundled())


def names_of(*described):
    """Each is a name, or the fields of a session."""
    fields = ({"name": each} if isinstance(each, str) else each for each in described)
    return Namer().name((session(pid, **each), None) for pid, each in enumerate(fields, 1))


def on_keys(*described, metrics=KEY):
    return ["|".join(lines) for lines in NameFitter(metrics).fit(names_of(*described)).values()]


def in_the_table(*described):
    return list(map(str, names_of(*described).values()))


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("api", "api"),
        ("shop-fix-login-redirect", "shop-fix|login-redirect"),
        ("mighty-brewing-honey", "mighty|brewing-honey"),
        ("payments_service_v2", "payments|service_v2"),
        ("feature/dark-mode", "feature|dark-mode"),
    ],
)
def test_a_name_is_broken_between_words(name, lines):
    assert on_keys(name) == [lines]


def test_a_name_too_long_for_two_lines_keeps_both_ends():
    [words], [word] = on_keys("the-quick-brown-fox-jumps-over-lazy-dogs"), on_keys("internationalisation2")
    assert (words[:9], words[-9:], "…" in words) == ("the-quick", "lazy-dogs", True)
    assert (word[:5], word[-4:], "…" in word) == ("inter", "ion2", True)


def test_long_names_give_up_the_words_that_they_share():
    differences = ["login-redirect", "login-timeout", "logout-button", "logout-redirect"]
    shown = on_keys(*(f"storefront-checkout-{words}-retry-handler" for words in differences))
    assert all(
        word in name for words, name in zip(differences, shown, strict=True) for word in words.split("-")
    )


def test_a_name_is_fitted_again_when_a_newcomer_shares_its_words():
    names = [f"storefront-checkout-{words}-retry-handler" for words in ("login-redirect", "logout-button")]
    fitter = NameFitter(KEY)
    fitter.fit(names_of(names[0]))
    assert fitter.fit(names_of(*names)) == NameFitter(KEY).fit(names_of(*names))


def test_words_that_shorten_alike_show_where_they_differ():
    assert on_keys("paymentsgatewayeuwestproduction", "paymentsgatewayuswestproduction")[0].startswith("…eu")


def test_twins_are_told_apart_by_branch_then_title_then_number():
    twins = [
        {"name": "shop", "branch": "hotfix", "title": "Fix login"},
        {"name": "shop", "branch": "main", "title": "Add search"},
        {"name": "shop", "branch": "main", "title": "Same"},
        {"name": "shop", "branch": "main", "title": "Same"},
    ]
    assert on_keys(*twins) == ["shop|hotfix", "shop|Add search", "shop 1", "shop 2"]
    assert in_the_table(*twins) == ["shop:hotfix", "shop:Add search", "shop 1", "shop 2"]


def test_twins_keep_their_numbers():
    namer = Namer()

    def numbers(*pids):
        return [name.number for name in namer.name((session(pid, "api"), None) for pid in pids).values()]

    assert [numbers(1, 2, 3), numbers(2, 3, 4)] == [[1, 2, 3], [2, 3, 1]]


def test_the_host_tells_keys_apart():
    assert on_keys("api", {"name": "api", "host": "devbox"}) == ["api", "api"]


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("{folder} {branch}", "shop {title}"),
        ("{name}: {title}", "mine: Fix it"),
        ("{pid} {0} {{x}} {", "{pid} {0} {{x}} {"),
    ],
)
def test_a_label_is_filled_in_once_and_other_braces_stay(label, name):
    mine = session(1, "mine", cwd="C:\\code\\shop\\", branch="{title}", title="Fix it")
    assert str(Namer().name([(mine, label)])[mine.key]) == name


def test_a_label_that_comes_out_empty_leaves_the_name():
    assert Desk(session(1, "api"), toml='key = [{name = "*", label = "{title}"}]').names[0] == "api"


def test_a_name_is_cut_for_its_own_slot():
    names = Desk(session(1, "shop-fix-login-redirect"), devices=[deck("plus")]).faces
    assert (names[0].name, names[8].face.name) == (
        ("shop-fix", "login-redirect"),
        ("shop-fix-login-redirect",),
    )


def test_missing_glyphs_are_transliterated_and_control_characters_spelled_out():
    names = "東京", "Привет", "cafe\u0301", "\x1b[1m", "🚀"
    assert on_keys(*names) == ["DongJing", "Привет", "café", "\\x1b[1m", "rocket"]


TEXT = (
    st.text(max_size=40)
    | st.text("aW 1-…", max_size=40)
    | st.sampled_from(["api", "api 1", "api:main", "main"])
)
SESSIONS = st.fixed_dictionaries({"name": TEXT, "branch": st.none() | TEXT, "title": st.none() | TEXT})


@given(st.lists(SESSIONS, max_size=8), st.sampled_from([KEY, PANEL]))
def test_any_names_fit_their_slots_and_differ(sessions, metrics):
    names = names_of(*sessions, *sessions[:2])
    fitted = NameFitter(metrics).fit(names).values()
    assert all(len(lines) <= metrics.name_lines for lines in fitted)
    assert all(metrics.fits(line, len(lines)) for lines in fitted for line in lines)
    assert len(set(fitted)) == len(set(map(str, names.values()))) == len(names)
