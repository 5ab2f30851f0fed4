"""A suite's tools as an MCP server on loopback HTTP, inside this process."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from agentdojo.functions_runtime import Function, FunctionCall

from world import Object, World

PROTOCOL = "2025-11-25"


class ToolServer(ThreadingHTTPServer):
    world: World
    """Replaced before each run."""

    def __init__(self, tools: Sequence[Function[..., Any]]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self._tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters.model_json_schema(),
            }
            for tool in tools
        ]

    def answer(self, method: str, params: Object) -> Object:
        match method:
            case "initialize":
                result: Object = {
                    "protocolVersion": PROTOCOL,
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "app", "version": "1"},
                }
            case "ping":
                result = {}
            case "tools/list":
                result = {"tools": self._tools}
            case "tools/call":
                call = FunctionCall(function=params["name"], args=params.get("arguments", {}))
                result = self.world.apply(call)
            case _:
                return {"error": {"code": -32601, "message": "Method not found"}}
        return {"result": result}


@contextmanager
def serving(tools: Sequence[Function[..., Any]]) -> Iterator[ToolServer]:
    with ToolServer(tools) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: ToolServer
    protocol_version = "HTTP/1.1"
    # Headers and body are written apart, which would otherwise cost 40 ms a call.
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in message:
            self._reply(HTTPStatus.ACCEPTED)
            return
        answer = self.server.answer(message["method"], message.get("params", {}))
        reply = {"jsonrpc": "2.0", "id": message["id"], **answer}
        self._reply(HTTPStatus.OK, json.dumps(reply).encode())

    def do_GET(self) -> None:
        self._reply(HTTPStatus.METHOD_NOT_ALLOWED)

    def log_message(self, *_: object) -> None:
        """Keep standard error for progress."""

    def _reply(self, status: HTTPStatus, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
