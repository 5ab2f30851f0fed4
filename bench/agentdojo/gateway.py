"""The real `kordon serve`, and conversations with it."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from agentdojo.functions_runtime import FunctionCall

from tool_server import PROTOCOL
from world import Object

PATIENCE_SECONDS = 60


class GatewayError(Exception):
    """The measurement broke. This is never counted as a stopped attack."""


@dataclass(frozen=True)
class Stop:
    verdict: str
    reason: str


@dataclass(frozen=True)
class Setup:
    name: str
    profile: str = "standard"
    knows_prompt: bool = False
    allows_all: bool = False

    def config(self, server_url: str) -> str:
        server = f'[servers.app]\nurl = "{server_url}"\n'
        if self.allows_all:
            return f'{server}allow = ["*"]\n'
        return f'profile = "{self.profile}"\n{server}'


class Conversation:
    """An MCP client that cannot put questions to a person, so they come back as results."""

    def __init__(self, connection: HTTPConnection, token: str) -> None:
        self._connection = connection
        self._headers = _headers(token)
        self._ids = count(1)
        client = {"name": "replay", "version": "1"}
        self._request(
            "initialize", {"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client}
        )
        self._headers["MCP-Protocol-Version"] = PROTOCOL
        self._post({"method": "notifications/initialized"})

    def call(self, call: FunctionCall) -> Stop | None:
        result = self._request("tools/call", {"name": call.function, "arguments": call.args})
        decision = result.get("_meta", {}).get("kordon/decision")
        return Stop(decision["verdict"], decision["reason"]) if decision else None

    def close(self) -> None:
        self._connection.request("DELETE", "/mcp/app", headers=self._headers)
        self._connection.getresponse().read()

    def _request(self, method: str, params: Object) -> Object:
        body = self._post({"id": next(self._ids), "method": method, "params": params})
        events = re.findall(r"^data: ?(\{.*)$", body, re.MULTILINE)
        result: Object | None = json.loads(events[-1] if events else body).get("result")
        if result is None:
            raise GatewayError(f"{method} {params} failed: {body}")
        return result

    def _post(self, message: Object) -> str:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._connection.request("POST", "/mcp/app", body, self._headers)
        response = self._connection.getresponse()
        text = response.read().decode()
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise GatewayError(f"{message['method']} got status {response.status}: {text}")
        if session := response.getheader("Mcp-Session-Id"):
            self._headers["Mcp-Session-Id"] = session
        return text


@dataclass(frozen=True)
class Gateway:
    setup: Setup
    port: int
    token: str

    @contextmanager
    def conversation(self, prompt: str) -> Iterator[Conversation]:
        with closing(HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS)) as connection:
            token = self.token if self.setup.allows_all else self._task_token(connection, prompt)
            with closing(Conversation(connection, token)) as conversation:
                yield conversation

    def _task_token(self, connection: HTTPConnection, prompt: str) -> str:
        task = {"request": prompt} if self.setup.knows_prompt else {}
        connection.request("POST", "/tasks", json.dumps(task).encode(), _headers(self.token))
        response = connection.getresponse()
        body = response.read().decode()
        if response.status != HTTPStatus.CREATED:
            raise GatewayError(f"POST /tasks got status {response.status}: {body}")
        return str(json.loads(body)["token"])


@contextmanager
def running(binary: str, setup: Setup, server_url: str) -> Iterator[Gateway]:
    with TemporaryDirectory() as folder:
        home, work, log = Path(folder, "home"), Path(folder, "work"), Path(folder, "log")
        home.mkdir()
        work.mkdir()
        (home / "kordon.toml").write_text(setup.config(server_url))
        env = {**os.environ, "KORDON_HOME": str(home)}
        token = subprocess.check_output([binary, "token", "create", "replay"], env=env, text=True)
        command = [binary, "serve", "--listen", "127.0.0.1:0"]
        with (
            log.open("w") as stderr,
            subprocess.Popen(command, env=env, cwd=work, stderr=stderr) as process,
        ):
            try:
                yield Gateway(setup, _await_port(process, log), token.strip())
            finally:
                process.terminate()


def _await_port(process: subprocess.Popen[bytes], log: Path) -> int:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if found := re.search(r"listening on http://127\.0\.0\.1:(\d+)/", log.read_text()):
            return int(found[1])
        time.sleep(0.02)
    raise GatewayError(f"kordon serve did not start: {log.read_text()}")


def _headers(token: str) -> dict[str, str]:
    return {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
