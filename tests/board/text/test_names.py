import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringdeck.board.text.fitting import NameFitter
from ringdeck.board.text.names import Namer
from ringdeck.draw.painter import Painter
from ringdeck.draw.typeface import bundled
from ringdeck.model.devices import Shape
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


def test_a_name_keeps_its_cut_while_others_come_and_go():
    names = [f"storefront-checkout-{words}-retry-handler" for words in ("login-redirect", "logout-button")]
    for steps in ([names[:1], names], [names, names[:1]]):
        fitter = NameFitter(KEY)
        assert len({fitter.fit(names_of(*step))[session(1).key] for step in steps}) == 1


@pytest.mark.parametrize(
    "names",
    [
        ["storefront-checkout-1432-refund-webhooks-retry"],
        ["storefrontcheckout1432refundwebhooks"],
        ["PAY1432paymentsgatewayeuwestproduction", "PAY1432paymentsgatewayuswestproduction"],
    ],
)
def test_no_cut_takes_a_tickets_number(names):
    assert all("1432" in shown and "…" in shown for shown in on_keys(*names))


def test_a_worktree_with_a_random_name_goes_by_its_repository_and_title():
    def worktree(folder, **fields):
        return {"name": folder, "cwd": f"/code/shop/.claude/worktrees/{folder}"} | fields

    assert in_the_table(
        worktree("robust-plotting-truffle", title="Fix the login"),
        worktree("snappy-brewing-hickey", branch="worktree-snappy-brewing-hickey"),
        worktree("snappy-brewing-honey", name="mine"),
        worktree("fix-failing-tests"),
    ) == ["shop:Fix the login", "shop", "mine", "fix-failing-tests"]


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
    assert [numbers(2), numbers(2, 5)] == [[2], [2, 1]]


@given(
    st.lists(
        st.dictionaries(
            st.integers(1, 5), st.tuples(*(st.sampled_from([each, "b"]) for each in ("a", None, None)))
        )
    )
)
def test_a_name_changes_only_for_its_own_reasons_or_a_new_twin_and_no_number_is_passed_on(steps):
    namer, before, names, numbers = Namer(), {}, {}, {}
    for step in steps:
        sessions = [
            session(pid, name, branch=branch, title=title) for pid, (name, branch, title) in step.items()
        ]
        earlier, names = (
            names,
            {key.process: name for key, name in namer.name((s, None) for s in sessions).items()},
        )
        changed = {pid for pid in step if step[pid] != before.get(pid)}
        for pid in step.keys() - changed:
            assert names[pid] == earlier[pid] or any(step[twin][0] == step[pid][0] for twin in changed)
        numbers = {name: pid for name, pid in numbers.items() if pid in step and step[pid][0] == name.base}
        assert all(numbers.setdefault(name, pid) == pid for pid, name in names.items() if name.number)
        assert len(set(names.values())) == len(names)
        before = step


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
