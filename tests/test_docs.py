import json
import re
import sys

import pytest

from tests.harness.values import config
from tests.harness.world import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def examples(language, pages=PAGES):
    return [
        block
        for page in pages
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]


@pytest.mark.parametrize("example", examples("toml"), ids=lambda example: example[:30])
def test_each_config_example_is_valid(example):
    parsed = config(example)
    assert len(parsed.rules) + len(parsed.remotes) == len(re.findall(r"^\[\[", example, re.MULTILINE))


def test_the_python_hook_reminds_once_a_quarter(world):
    [hook] = examples("python")
    event = json.dumps({"transcript_path": str(world.add("api", 138_000).transcript)})
    said = [
        world.call(sys.executable, "-c", hook, input=event, env={"TMPDIR": str(world.home)}) for _ in range(2)
    ]
    assert [("NOTES.md" in one.stdout, one.stderr) for one in said] == [(True, ""), (False, "")]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert target.suffix != ".md" or anchor in anchors_in(target), f"{name}#{anchor}"


@pytest.mark.skipif(sys.platform != "linux", reason="the example names Linux's folder")
def test_the_status_file_example_gets_a_key(world):
    [script] = examples("sh", [REPOSITORY / "docs/agents.md"])
    world.link_real_programs("mkdir", "mv", "date", "tr", "sed")
    folder = world.home / r'say "hi" \ 100%'
    folder.mkdir()
    world.spawn("sh", "-c", script.replace("sleep 5", "").replace("sleep 60", "exec sleep 60"), cwd=folder)
    assert world.watch().shows(agent="demo", cwd=str(folder), state="idle", pct_used=35)["finished_at"]
