"""Runs Kordon in a home of its own, and says what that cost."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

SERVER = Path(__file__).with_name("server.py")
IN_FLIGHT = 32

Call = tuple[str, dict[str, Any]]


@dataclass(frozen=True, order=True)
class Cost:
    cpu_ms: float
    wall_ms: float
    peak_mib: float


def cpu_ms(pid: int) -> float:
    """Of all the process's threads and none of its children, by Linux's clock for that."""
    return time.clock_gettime(~pid << 3 | 2) * 1000


def wall_ms() -> float:
    return time.perf_counter() * 1000


def expect(condition: bool, what: object) -> None:
    if not condition:
        raise RuntimeError(f"unexpected: {what!s:.600}")


@dataclass
class Rig:
    binary: Path
    home: Path
    database: str | None

    def configure(self, catalogs: Iterable[Path], settings: str = "") -> None:
        lines = [f'database = "{self.database}"' if self.database else "", settings]
        for catalog in catalogs:
            lines += [
                f"[servers.{catalog.stem}]",
                f"command = {json.dumps(sys.executable)}",
                f"args = {json.dumps(['-IS', str(SERVER), str(catalog)])}",
                'sandbox = "off"',
            ]
        (self.home / "kordon.toml").write_text("\n".join(lines))

    def launch(self, args: Iterable[str], stdout: int | IO[bytes]) -> subprocess.Popen[bytes]:
        # A child's peak memory starts at its parent's, so this one's is reset first.
        Path("/proc/self/clear_refs").write_text("5")
        with (self.home / "stderr").open("wb") as stderr:
            return subprocess.Popen(
                [self.binary, *args],
                env={**os.environ, "KORDON_HOME": str(self.home), "HOME": str(self.home)},
                cwd=self.home / "work",
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
            )

    def run(self, *args: str, shows: str = "", stdin: str = "") -> Cost:
        """A command that must succeed, with `shows` in the first megabyte that it prints."""
        output, start = self.home / "stdout", wall_ms()
        with output.open("wb") as stdout:
            process = self.launch(args, stdout)
        assert process.stdin
        with process.stdin:
            process.stdin.write(stdin.encode())
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        cpu, wall = cpu_ms(process.pid), wall_ms() - start
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        printed = self.printed("stdout") + self.printed("stderr")
        expect(process.returncode == 0 and shows in printed, f"{args}: {printed}")
        return Cost(cpu, wall, usage.ru_maxrss / 1024)

    def best(self, *args: str, shows: str = "", stdin: str = "") -> Cost:
        """The cheapest of five runs, or the only one if it is slow."""
        first = self.run(*args, shows=shows, stdin=stdin)
        repeats = 4 if first.cpu_ms < 100 else 0
        return min([first, *(self.run(*args, shows=shows, stdin=stdin) for _ in range(repeats))])

    def printed(self, stream: str) -> str:
        with (self.home / stream).open(errors="replace") as file:
            return file.read(1 << 20)

    @contextmanager
    def client(self) -> Iterator["Client"]:
        start = wall_ms()
        with self.launch(["run", "--client", "claude-code"], subprocess.PIPE) as process:
            client = Client(process, start)
            yield client
            process.communicate()


class Client:
    def __init__(self, process: subprocess.Popen[bytes], start: float) -> None:
        assert process.stdin and process.stdout
        self.pid, self.stdin, self.stdout = process.pid, process.stdin, process.stdout
        self.sent, self.cpu_before, self.wall_before = 0, 0.0, start
        info = {"name": "scale", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}
        self.send("initialize", hello)
        self.reply()
        self.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def send(self, method: str, params: dict[str, Any]) -> None:
        self.sent += 1
        request = {"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}
        self.stdin.write(json.dumps(request).encode() + b"\n")

    def reply(self) -> bytes:
        self.stdin.flush()
        while b'"method":"notifications/' in (line := self.stdout.readline())[:80]:
            pass
        expect(b'"result"' in line[:80], line[:600])
        return line

    def tools(self) -> int:
        self.send("tools/list", {})
        return self.reply().count(b'"inputSchema"')

    def call(self, calls: Iterable[Call], shows: str, in_flight: int = IN_FLIGHT) -> None:
        remaining = iter(calls)
        while batch := list(islice(remaining, in_flight)):
            for name, arguments in batch:
                self.send("tools/call", {"name": name, "arguments": arguments})
            for _ in batch:
                reply = self.reply()
                expect(shows.encode() in reply, reply)

    def lap(self, calls: int = 1) -> Cost:
        """The cost of each of `calls` since the last lap, or since the launch."""
        cpu, wall = cpu_ms(self.pid), wall_ms()
        peak = Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        spent = (cpu - self.cpu_before) / calls, (wall - self.wall_before) / calls
        self.cpu_before, self.wall_before = cpu, wall
        return Cost(*spent, int(peak) / 1024)
