"""The official Python client, with fixed answers to whatever a server asks."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from mcp import Client, StdioServerParameters, types
from mcp.client import Transport
from pydantic import BaseModel, FileUrl

from workspace import Workspace

# `everything` offers these only to some clients, and a gateway is a client of its own.
CONDITIONAL = re.compile(r"get-roots-list|trigger-.*(elicitation|sampling).*|simulate-research.*")
# The time server answers with the date, which may turn during a run.
DATE = re.compile(r"\d{4}-\d\d-\d\d(?=T)|\w+day\b")


@asynccontextmanager
async def connect(
    server: StdioServerParameters | Transport, mode: str, workspace: Workspace
) -> AsyncIterator[Client]:
    async def roots(context: object) -> types.ListRootsResult:
        root = types.Root(uri=FileUrl(workspace.files.as_uri()), name="Test root")
        return types.ListRootsResult(roots=[root])

    async def elicit(context: object, params: object) -> types.ElicitResult:
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    async def sample(context: object, params: object) -> types.CreateMessageResult:
        reply = types.TextContent(type="text", text="A sampled reply")
        return types.CreateMessageResult(role="assistant", model="fixed", content=reply)

    async with Client(
        server,
        mode=mode,
        read_timeout_seconds=30,
        list_roots_callback=roots,
        elicitation_callback=elicit,
        sampling_callback=sample,
    ) as client:
        yield client


@dataclass
class Peer:
    """One server as a client sees it, with the results so far in a form that can be compared."""

    client: Client
    prefix: str
    workspace: Workspace
    seen: list[str]

    def note(self, result: BaseModel, shows: str) -> None:
        """`shows` must be in the result, so that two equal failures do not count as a match."""
        # Only 2025-11-25 has `execution`; the rest is the envelope of 2026-07-28.
        era_bound = {"execution", "result_type", "ttl_ms", "cache_scope", "meta"}
        text = result.model_dump_json(exclude=era_bound, exclude_none=True)
        assert shows in text
        # The Python servers order a schema's keys differently in each era.
        text = json.dumps(json.loads(text), sort_keys=True)
        self.seen.append(DATE.sub("DATE", text.replace(str(self.workspace.path), "WORKSPACE")))

    async def list_tools(self) -> None:
        before = len(self.seen)
        for tool in (await self.client.list_tools()).tools:
            name = tool.name.removeprefix(self.prefix)
            if tool.name.startswith(self.prefix) and not CONDITIONAL.fullmatch(name):
                self.note(tool.model_copy(update={"name": name}), "input_schema")
        assert len(self.seen) > before

    async def call(self, tool: str, arguments: dict[str, Any], shows: str) -> None:
        self.note(await self.client.call_tool(self.prefix + tool, arguments), shows)
