"""The Python SDK's client gets the same results through Kordon as it does directly."""

from collections.abc import Callable
from pathlib import Path

import anyio
import httpx2
import pytest
from mcp import StdioServerParameters
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client

from kordon import Kordon
from peer import Peer, connect
from scripts import SCRIPTS
from workspace import Workspace

Results = dict[str, list[str]]

# "auto" is the SDK's default, and must settle on the newest revision.
REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}

modes = pytest.mark.parametrize("mode", REVISIONS)
endpoints = pytest.mark.parametrize("combined", [False, True], ids=["single", "combined"])


async def visit(
    address_of: Callable[[str], StdioServerParameters | Transport],
    workspace: Workspace,
    mode: str,
    combined: bool,
) -> Results:
    results: Results = {server: [] for server in SCRIPTS}
    for servers in [list(SCRIPTS)] if combined else [[server] for server in SCRIPTS]:
        async with connect(address_of(servers[0]), mode, workspace) as client:
            assert client.protocol_version == REVISIONS[mode]
            for server in servers:
                peer = Peer(client, f"{server}__" if combined else "", workspace, results[server])
                await peer.list_tools()
                await SCRIPTS[server](peer)
    return results


@pytest.fixture(scope="module")
def direct(tmp_path_factory: pytest.TempPathFactory) -> Results:
    """The npm servers speak only the legacy era, so that is the reference for clients of both."""
    workspace = Workspace(tmp_path_factory.mktemp("direct"))
    return anyio.run(visit, workspace.servers.__getitem__, workspace, "legacy", False)


@pytest.fixture
def workspace(tmp_path: Path) -> Workspace:
    return Workspace(tmp_path)


@pytest.fixture
def kordon(tmp_path_factory: pytest.TempPathFactory, workspace: Workspace) -> Kordon:
    return Kordon(tmp_path_factory.mktemp("home"), workspace.servers)


@modes
@endpoints
def test_run(
    direct: Results, kordon: Kordon, workspace: Workspace, mode: str, combined: bool
) -> None:
    def address_of(server: str) -> StdioServerParameters:
        return kordon.run() if combined else kordon.run("--server", server)

    assert anyio.run(visit, address_of, workspace, mode, combined) == direct


@modes
@endpoints
def test_serve(
    direct: Results, kordon: Kordon, workspace: Workspace, mode: str, combined: bool
) -> None:
    headers = {"Authorization": f"Bearer {kordon.token()}"}

    async def visit_at(url: str) -> Results:
        async with httpx2.AsyncClient(headers=headers, timeout=30) as http:

            def address_of(server: str) -> Transport:
                endpoint = url if combined else f"{url}/{server}"
                return streamable_http_client(endpoint, http_client=http)

            return await visit(address_of, workspace, mode, combined)

    with kordon.serve() as url:
        assert anyio.run(visit_at, url) == direct
