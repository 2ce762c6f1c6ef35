"""A stand-in for the Messages API, on loopback, that the prompt itself scripts.

Directives in the newest prompt:
    @use=N    report N context tokens (split over input, cache creation and cache read)
    @out=N    report N output tokens
    @fail=N   answer with HTTP status N
    @iter     report two server-side iterations, summed at the top level
    @tool     ask to run a shell command, which raises a permission prompt
    @agent    start a subagent, whose requests report 9,000 tokens
    @other    answer under another model's name, as a gateway may
"""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIRECTIVE = re.compile(r"@(use|out|fail|iter|tool|agent|other)(?:=(\d+))?")
SIDE_REQUEST_TOKENS = 1_200


def newest_directives(messages: list[dict]) -> tuple[dict[str, int], bool]:
    """The newest prompt's directives, and whether a tool result came after it."""
    answered = False
    for message in reversed(messages):
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for block in reversed(blocks):
            answered |= block["type"] == "tool_result"
            text = block.get("text", "")
            if message["role"] == "user" and text.startswith("lab "):
                return {name: int(value or 1) for name, value in DIRECTIVE.findall(text)}, answered
    return {}, answered


def usage_of(tokens: int, output: int) -> dict:
    fresh, written = min(tokens, 10), tokens // 20
    return {
        "input_tokens": fresh,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": max(0, tokens - fresh - written),
        "output_tokens": output,
    }


def reply_to(request: dict, asked: dict[str, int], answered: bool) -> tuple[dict, dict]:
    tokens, output = asked.get("use", SIDE_REQUEST_TOKENS), asked.get("out", 20)
    usage = usage_of(tokens, output)
    if "iter" in asked:
        rounds = [usage_of(tokens - 1_000, output), usage]
        usage = {key: sum(one[key] for one in rounds) for key in usage}
        usage["iterations"] = [{"type": "message", **one} for one in rounds]
    call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:20]}"}
    if "tool" in asked and not answered:
        return {**call, "name": "Bash", "input": {"command": "touch made-by-lab"}}, usage
    if "agent" in asked and not answered:
        task = {"description": "side job", "prompt": "lab @use=9000", "subagent_type": "general-purpose"}
        return {**call, "name": "Agent", "input": task}, usage
    return {"type": "text", "text": "<summary>Done.</summary>" if not asked else "Done."}, usage


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def send_json(self, status: int, body: dict) -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("x-should-retry", "false")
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
        if "fail" in asked:
            error = {"type": "rate_limit_error", "message": "scripted failure"}
            return self.send_json(asked["fail"], {"type": "error", "error": error})
        block, usage = reply_to(request, asked, answered)
        stop = "tool_use" if block["type"] == "tool_use" else "end_turn"
        message = {
            "id": f"msg_{uuid.uuid4().hex[:20]}",
            "type": "message",
            "role": "assistant",
            "model": "glm-5" if "other" in asked else request["model"],
            "usage": usage,
        }
        if not request.get("stream"):
            return self.send_json(200, {**message, "content": [block], "stop_reason": stop})
        if stop == "tool_use":
            empty, delta = (
                {**block, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
            )
        else:
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": empty},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return None


def serve() -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.completions = 0
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
