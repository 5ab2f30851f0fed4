import os
import subprocess
from collections.abc import Callable, Iterator
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from endpoint import Endpoint

Kordon = Callable[..., subprocess.CompletedProcess[str]]


@pytest.fixture(autouse=True)
def endpoint(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    """Points every library at the scripted model."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("OPENAI_BASE_URL", f"{origin}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", origin)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
        yield
        server.shutdown()


@pytest.fixture
def kordon(tmp_path: Path) -> Kordon:
    def run(*args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [os.environ["KORDON_BIN"], *args],
            cwd=tmp_path,
            env=os.environ | {"KORDON_HOME": str(tmp_path / "kordon")},
            capture_output=True,
            text=True,
        )

    return run
