"""An MCP server on stdio, with the one tool `create_issue`."""

import json
import sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2024-11-05",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "tracker", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "create_issue", "inputSchema": {"type": "object"}}]},
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            answer = {"jsonrpc": "2.0", "id": request["id"], "result": RESULTS.get(request["method"], {})}
            print(json.dumps(answer), flush=True)
