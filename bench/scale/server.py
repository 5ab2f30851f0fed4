"""A stand-in server, which lists the catalog that its argument names."""

import json
import sys
from hashlib import sha256
from typing import Any

GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "stand-in", "version": "1"},
}


def text_of(tool: str, page: int) -> str:
    if tool == "list_links":
        return " ".join(f"https://site{page}.example/docs/{n}" for n in range(10))
    if tool == "list_settings":
        digests = (sha256(f"{page} {n}".encode()).hexdigest() for n in range(10))
        return " ".join(f"ghp_{digest[:36]}" for digest in digests)
    return f"Страница {page}: nothing new."


def answer(request: dict[str, Any]) -> str:
    match request["method"]:
        case "initialize":
            return f'"result":{json.dumps(GREETING)}'
        case "tools/list":
            with open(sys.argv[1]) as catalog:
                return f'"result":{catalog.read()}'
        case "tools/call":
            text = text_of(request["params"]["name"], request["params"]["arguments"]["page"])
            return f'"result":{{"content":[{{"type":"text","text":"{text}"}}]}}'
    return '"error":{"code":-32601,"message":"no such method"}'


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = f'{{"jsonrpc":"2.0","id":{json.dumps(request["id"])},{answer(request)}}}\n'
        sys.stdout.buffer.write(reply.encode())
        sys.stdout.buffer.flush()
