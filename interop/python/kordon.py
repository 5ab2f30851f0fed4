"""The binary under test, in a home folder of its own."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp import StdioServerParameters

PATIENCE_SECONDS = 30


class Kordon:
    def __init__(self, home: Path, servers: dict[str, StdioServerParameters]) -> None:
        self._binary = os.path.abspath(os.environ["KORDON_BIN"])
        self._home = home
        self._env = {"KORDON_HOME": str(home)}
        tables = (_table(name, server) for name, server in servers.items())
        (home / "kordon.toml").write_text("\n".join(tables), encoding="utf-8")

    def run(self, *args: str) -> StdioServerParameters:
        return StdioServerParameters(command=self._binary, args=["run", *args], env=self._env)

    def token(self) -> str:
        command = [self._binary, "token", "create", "tests"]
        return subprocess.check_output(command, env=os.environ | self._env, text=True).strip()

    @contextmanager
    def serve(self) -> Iterator[str]:
        """Yields the URL of the combined endpoint."""
        log = self._home / "serve.log"
        command = [self._binary, "serve", "--listen", "127.0.0.1:0"]
        with log.open("w") as stderr:
            process = subprocess.Popen(command, env=os.environ | self._env, stderr=stderr)
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (ready := re.search(r"listening on (\S+)\n", log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"kordon serve did not start:\n{log.read_text()}")
                time.sleep(0.02)
            yield ready[1]
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE_SECONDS)
            finally:
                process.kill()


def _table(name: str, server: StdioServerParameters) -> str:
    # Strings and arrays of them are written alike in JSON and TOML.
    env = ", ".join(f"{key} = {json.dumps(value)}" for key, value in (server.env or {}).items())
    return f"""\
[servers.{name}]
command = {json.dumps(server.command)}
args = {json.dumps(server.args)}
env = {{ {env} }}
allow = ["*"]
sampling = true
"""
