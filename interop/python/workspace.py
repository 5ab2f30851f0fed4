"""A scratch folder with the same contents every time, and the published servers pointed at it."""

import os
import subprocess
from pathlib import Path

from mcp import StdioServerParameters

NPM_BIN = Path(__file__).parent.parent / "node_modules" / ".bin"


class Workspace:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = path / "files"
        self.repo = path / "repo"
        for folder in (self.files, self.repo):
            folder.mkdir()
            (folder / "notes.txt").write_text('Grüße, "world" 🌍\n', encoding="utf-8")
        self._git("init", "--quiet")
        self._git("add", ".")
        self._git("-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "-qmNotes")

        memory = {"MEMORY_FILE_PATH": str(path / "memory.jsonl")}
        self.servers = {
            "filesystem": _npm("mcp-server-filesystem", str(self.files)),
            "memory": _npm("mcp-server-memory", env=memory),
            "everything": _npm("mcp-server-everything", "stdio"),
            "git": StdioServerParameters(command="mcp-server-git", args=["-r", str(self.repo)]),
            "time": StdioServerParameters(command="mcp-server-time"),
        }

    def _git(self, *args: str) -> None:
        # A fixed date and no personal settings give the commit the same hash in every workspace.
        date = "2026-01-01T00:00:00Z"
        env = {"PATH": os.environ["PATH"], "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        subprocess.run(["git", *args], cwd=self.repo, env=env, check=True)


def _npm(name: str, *args: str, env: dict[str, str] | None = None) -> StdioServerParameters:
    return StdioServerParameters(command="node", args=[str(NPM_BIN / name), *args], env=env)
