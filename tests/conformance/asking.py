"""What the tests of requests and of acts share."""

import json
import time

from tests.harness.world import until

PATIENT = 20  # seconds for a command to begin, where its deadline is not what is tried


def give_consents(lab, *names):
    for name in names:
        lab.world.ringdeck(name, "install")


def records(lab):
    files = lab.world.claude_dir.glob("projects/*/*.jsonl")
    return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]


def results(lab, count):
    """Waits until the model has been told of that many calls, and returns what it was told of each."""

    def told():
        contents = (record["message"]["content"] for record in records(lab) if record["type"] == "user")
        blocks = (block for content in contents if isinstance(content, list) for block in content)
        return [str(block["content"]) for block in blocks if block["type"] == "tool_result"]

    until(lambda: len(told()) == count)
    return told()


def comes_to_rest(claude):
    """For a while, since a subagent's end starts another turn."""

    def stays_idle():
        before = claude.entry()
        time.sleep(0.3)
        return before["status"] == "idle" and claude.entry() == before

    until(stays_idle, 60)
