"""A stand-in for the Messages API, on loopback, that the prompt itself scripts.

Directives in the newest prompt:
    @use=N    report N context tokens (split over input, cache creation and cache read)
    @out=N    report N output tokens
    @fail=N   answer with HTTP status N
    @iter     report two server-side iterations, summed at the top level
    @tool     ask to run a shell command, which raises a permission prompt
    @agent    start a subagent, whose requests report 9,000 tokens
    @other    answer under another model's name, as a gateway may
    @slow=S   wait S seconds before answering
    @hold     wait until `server.gate` is set, as does any request with no directives
    @retry=S  with @fail: ask for another try in S seconds
    @declined=N the model declines at N tokens, and a fallback iteration serves the turn
    @refuse   the reply is a refusal, flagged as a security matter
    @call:A,B make these calls from `server.calls` (see CALLS), all in one reply

`server.extra_headers` goes out with every reply; `plan_usage` builds a subscription's.
A model in `server.overloaded` answers 529.
"""

import contextlib
import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIRECTIVE = re.compile(r"@(use|declined|out|fail|iter|tool|agent|slow|other|refuse|hold|retry)(?:=(\d+))?")
NAMED_CALLS = re.compile(r"@call:([\w,]+)")
SIDE_REQUEST_TOKENS = 1_200
ERRORS = {401: "authentication_error", 500: "api_error", 529: "overloaded_error"}
CALLS = {
    "bash": ("Bash", {"command": "touch made-by-lab"}),
    "bash2": ("Bash", {"command": "touch also-made-by-lab"}),
    "question": (
        "AskUserQuestion",
        {
            "questions": [
                {
                    "question": "Which colour?",
                    "header": "Colour",
                    "multiSelect": False,
                    "options": [
                        {"label": "Red", "description": "warm"},
                        {"label": "Blue", "description": "cool"},
                    ],
                }
            ]
        },
    ),
    "plan": ("ExitPlanMode", {}),
    "agent": (
        "Agent",
        {"description": "side job", "prompt": "lab @call:bash", "subagent_type": "general-purpose"},
    ),
}


def plan_usage(
    five_hour: float, seven_day: float, resets_in: int = 3_600, status: str = "allowed"
) -> dict[str, str]:
    """The headers that tell a subscriber's Claude Code how much of its plan is used (as fractions)."""
    now = int(time.time())
    fields = {
        "status": status,
        "reset": now + resets_in,
        "representative-claim": "five_hour",
        "5h-utilization": five_hour,
        "5h-reset": now + resets_in,
        "7d-utilization": seven_day,
        "7d-reset": now + 3 * 86_400,
    }
    return {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in fields.items()}


def newest_directives(messages: list[dict]) -> tuple[dict, bool]:
    """The newest prompt's directives, and whether a tool result came after it."""
    answered = False
    for message in reversed(messages):
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for block in reversed(blocks):
            answered |= block["type"] == "tool_result"
            text = block.get("text", "")
            if message["role"] == "user" and text.startswith("lab "):
                asked = {name: int(value or 1) for name, value in DIRECTIVE.findall(text)}
                if calls := NAMED_CALLS.search(text):
                    asked["call"] = calls[1].split(",")
                return asked, answered
    return {}, answered


def usage_of(tokens: int, output: int) -> dict:
    fresh, written = min(tokens, 10), tokens // 20
    return {
        "input_tokens": fresh,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": max(0, tokens - fresh - written),
        "output_tokens": output,
    }


def reply_to(asked: dict, answered: bool, server: ThreadingHTTPServer) -> tuple[list[dict], dict]:
    tokens, output = asked.get("use", SIDE_REQUEST_TOKENS), asked.get("out", 20)
    usage = usage_of(tokens, output)
    if "iter" in asked:
        rounds = [usage_of(tokens - 1_000, output), usage]
        usage = {key: sum(counts[key] for counts in rounds) for key in usage}
        usage["iterations"] = [{"type": "message", **counts} for counts in rounds]
    if "declined" in asked:
        rounds = [
            {"type": "message", **usage_of(asked["declined"], 9)},
            {"type": "fallback_message", **usage},
        ]
        usage = {**usage, "iterations": rounds}
    wanted = [server.calls[name] for name in asked.get("call", ["bash"] if "tool" in asked else [])]
    if "agent" in asked and not wanted:
        wanted = [("Agent", {**CALLS["agent"][1], "prompt": "lab @use=9000"})]
    if wanted and not answered:
        return [
            {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:20]}", "name": name, "input": arguments}
            for name, arguments in wanted
        ], usage
    return [{"type": "text", "text": "Done." if asked else server.side_reply}], usage


def block_events(index: int, block: dict) -> list[dict]:
    if block["type"] == "tool_use":
        empty, delta = (
            {**block, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
        )
    else:
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    return [
        {"type": "content_block_start", "index": index, "content_block": empty},
        {"type": "content_block_delta", "index": index, "delta": delta},
        {"type": "content_block_stop", "index": index},
    ]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # Esc hangs up on a slow answer
            super().handle()

    def end_headers(self) -> None:
        for name, value in self.server.extra_headers.items():
            self.send_header(name, value)
        super().end_headers()

    def send_json(self, status: int, body: dict, retry_after: int | None = None) -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("x-should-retry", "true" if retry_after else "false")
        if retry_after:
            self.send_header("retry-after", str(retry_after))
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self) -> None:
        self.send_json(404, {"type": "error", "error": {"type": "not_found_error", "message": "no"}})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path:
            return self.send_json(200, {"input_tokens": SIDE_REQUEST_TOKENS})
        self.server.completions += 1
        asked, answered = newest_directives(request.get("messages", []))
        if not request.get("tools"):
            asked = {}
        time.sleep(asked.get("slow", 0))
        if "hold" in asked or not asked:
            self.server.gate.wait()
        if status := 529 if request["model"] in self.server.overloaded else asked.get("fail"):
            error = {"type": ERRORS.get(status, "rate_limit_error"), "message": "scripted failure"}
            return self.send_json(status, {"type": "error", "error": error}, asked.get("retry"))
        blocks, usage = reply_to(asked, answered, self.server)
        stop = "tool_use" if blocks[0]["type"] == "tool_use" else "end_turn"
        ending = {"stop_reason": stop}
        if "refuse" in asked:
            ending = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "category": "cyber"}}
        message = {
            "id": f"msg_{uuid.uuid4().hex[:20]}",
            "type": "message",
            "role": "assistant",
            "model": "glm-5" if "other" in asked else request["model"],
            "usage": usage,
        }
        if not request.get("stream"):
            return self.send_json(200, {**message, "content": blocks, **ending})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
            *(event for index, block in enumerate(blocks) for event in block_events(index, block)),
            {"type": "message_delta", "delta": ending, "usage": usage},
            {"type": "message_stop"},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return None


def serve() -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.completions, server.calls, server.extra_headers, server.overloaded = 0, dict(CALLS), {}, set()
    server.side_reply = "<summary>Done.</summary>"  # to a request with no directives
    server.gate = threading.Event()
    server.gate.set()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
