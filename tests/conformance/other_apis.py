"""A scripted model API for Codex (Responses), and for Pi and OpenCode (chat completions).

A prompt that starts with "lab " scripts its own reply:

    +use=N    report N tokens in all       +slow=S   wait S seconds first
    +fail=N   answer with HTTP status N    +full     fail as too long for the window (Codex)
    +hold     wait until `gate` is set     +retry=S  with +fail: ask for another try in S seconds
    +plan     propose a plan (Codex)       +quota    with +fail: in words that Pi does not retry
    +call:A   make the tool call A: `ask` needs approval, `agent` starts a subagent that does, `question`,
              `side` starts a subagent whose reply is held, `build` is an `ask` that runs until `built` exists
              OpenCode also has `form`, `edit`, `write` and `plan`

A compaction's summary is held too.
"""

import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_OPTIONS = [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}]
_QUESTIONS = {
    "questions": [{"id": "c", "header": "Colour", "question": "Which colour?", "options": _OPTIONS}]
}
_SIZES = {
    "header": "Sizes",
    "question": "Which sizes?",
    "options": [{"label": size, "description": ""} for size in "SML"],
    "multiple": True,
}
_SUBAGENT = "lab +use=90000 +call:ask"
_ESCALATED = {"sandbox_permissions": "require_escalated", "justification": "Make a file?"}
_BUILD = "until [ -e built ]; do sleep 0.2; done"
_CODEX_CALLS = {
    "ask": ("exec_command", {"cmd": "touch made", **_ESCALATED}),
    "build": ("exec_command", {"cmd": _BUILD, "yield_time_ms": 30_000, **_ESCALATED}),
    "question": ("request_user_input", _QUESTIONS),
    "agent": ("spawn_agent", {"task_name": "side", "message": _SUBAGENT, "fork_turns": "none"}),
    "side": ("spawn_agent", {"task_name": "held", "message": "lab +hold", "fork_turns": "none"}),
}
_CHAT_CALLS = {
    "ask": ("bash", {"command": "touch made", "description": "Make a file"}),
    "question": ("question", _QUESTIONS),
    "agent": ("task", {"description": "Side task", "subagent_type": "general", "prompt": _SUBAGENT}),
    "side": (
        "task",
        {"description": "Side", "subagent_type": "general", "prompt": "lab +hold", "background": True},
    ),
    "plan": ("plan_exit", {}),
    "form": ("question", {"questions": [*_QUESTIONS["questions"], _SIZES]}),
    "edit": ("edit", {"filePath": "notes", "oldString": "two", "newString": "2"}),
    "write": ("write", {"filePath": "notes", "content": "new"}),
}
_IN_OPENCODE_2 = {"bash": "shell", "task": "subagent", "subagent_type": "agent", "filePath": "path"}
# OpenCode 2 refuses a summary without this heading.
_SUMMARY = "## Objective\nDone."


class Api(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.prompts = 0
        self.headers_seen = []
        self.bodies = []
        self.extra_headers = {}
        self.gate = threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """An interrupt hangs up on a slow reply."""


def _script_in(request):
    """The newest prompt's directives, and whether a call was answered since. A summary is only held."""
    if "input" in request:
        metadata = json.loads(request.get("client_metadata", {}).get("x-codex-turn-metadata", "{}"))
        items = request["input"] if metadata.get("request_kind") == "turn" else []
    else:
        items = request["messages"] if request.get("tools") and not _asks_for_summary(request) else []
    if not items:
        return {"hold": ""}, True
    answered = False
    for item in reversed(items):
        if item.get("role") == "tool" or item.get("type", "").endswith("_output"):
            answered = True
        elif prompt := re.search(r"lab (\+[^\"\\]*)", json.dumps(item.get("content"))):
            return dict(re.findall(r"\+(\w+)[=:]?(\w*)", prompt[1])), answered
    return {}, answered


def _responses_events(script, call, total):
    name = uuid.uuid4().hex
    text = "<proposed_plan>\n1. Add a column.\n</proposed_plan>" if "plan" in script else "Done."
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    if call:
        tool, arguments = _CODEX_CALLS[call]
        item = {"type": "function_call", "name": tool, "call_id": name, "arguments": json.dumps(arguments)}
        item |= {"namespace": "collaboration"} if tool == "spawn_agent" else {}
    usage = {"input_tokens": total - 20, "output_tokens": 20, "total_tokens": total}
    yield {"type": "response.created", "response": {"id": name}}
    if "full" in script:
        yield {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}}
        return
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


def _asks_for_summary(request):
    return "## Objective" in json.dumps(request["messages"][-1])


def _chat_events(request, call, total):
    name = uuid.uuid4().hex
    delta = {"content": _SUMMARY if _asks_for_summary(request) else "Done."}
    if call:
        tool, arguments = _CHAT_CALLS[call]
        if any(each["function"]["name"] == "shell" for each in request["tools"]):
            tool = _IN_OPENCODE_2.get(tool, tool)
            arguments = {_IN_OPENCODE_2.get(key, key): value for key, value in arguments.items()}
        function = {"name": tool, "arguments": json.dumps(arguments)}
        delta = {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}
    usage = {
        "prompt_tokens": total - 20,
        "prompt_tokens_details": {"cached_tokens": total // 2},
        "completion_tokens": 20,
        "completion_tokens_details": {"reasoning_tokens": 10},
        "total_tokens": total,
    }
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    yield {"id": name, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {"id": name, "choices": [end], "usage": usage}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, kind, body, headers):
        self.send_response(status)
        for name, value in {"content-type": kind, **self.server.extra_headers, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        script, answered = _script_in(request)
        self.server.bodies.append(request)
        self.server.headers_seen.append(str(self.headers))
        self.server.prompts += bool(script) and not answered
        time.sleep(int(script.get("slow", 0)))
        if "hold" in script:
            self.server.gate.wait()
        if "fail" in script:
            error = {
                "type": "usage_limit_reached" if script["fail"] == "429" else "lab",
                "message": "quota exceeded" if "quota" in script else "refused",
            }
            headers = {"retry-after": script["retry"]} if "retry" in script else {}
            self.answer(int(script["fail"]), "application/json", json.dumps({"error": error}), headers)
            return
        call = None if answered else script.get("call")
        total = int(script.get("use", 7_000))
        if "input" in request:
            events = list(map(json.dumps, _responses_events(script, call, total)))
        else:
            events = [*map(json.dumps, _chat_events(request, call, total)), "[DONE]"]
        self.answer(200, "text/event-stream", "".join(f"data: {event}\n\n" for event in events), {})
