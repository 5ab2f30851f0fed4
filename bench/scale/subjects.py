"""What is measured. Each subject builds its input of a given size through Kordon itself."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any

from rig import Call, Cost, Rig, expect

Rows = Iterator[tuple[str, Cost]]

VERBS = ["get", "list", "create", "update", "delete", "search", "send", "archive"]
NOUNS = ["invoice", "ticket", "branch", "report", "contact", "alarm", "shipment", "recipe"]
WORDS = [*NOUNS, "the", "of", "with", "recent", "owner", "status", "отчёт", "注文", '"draft"', "\n"]
TEXT = {"type": "string"}
PAGE = {"page": {"type": "integer"}}
FEW = 20


def tool(name: str, description: str, properties: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": description, "inputSchema": schema}


def write_catalog(rig: Rig, server: str, size: int, edition: int = 0) -> Path:
    """Tools of about 600 bytes. Another edition has the same names with other descriptions."""
    names, words = Random(server), Random(f"{server} {edition}")

    def prose(length: int) -> str:
        return " ".join(words.choices(WORDS, k=length))

    def made_up(number: int) -> str:
        arguments = {name: {**TEXT, "description": prose(6)} for name in names.sample(NOUNS, 3)}
        name = f"{names.choice(VERBS)}_{names.choice(NOUNS)}_{number}"
        return json.dumps(tool(name, prose(25), arguments), ensure_ascii=False)

    path = rig.home / f"{server}.json"
    with path.open("w") as file:
        file.write('{"tools":[' + json.dumps(tool("get_status", "Gets the status.", PAGE)))
        file.writelines("," + made_up(number) for number in range(1, size))
        file.write("]}")
    return path


def catalog(rig: Rig, servers: int, each: int) -> Rows:
    catalogs = [write_catalog(rig, f"s{number}", each) for number in range(servers)]
    rig.configure(catalogs)
    yield "`tools list`, first use", rig.run("tools", "list", shows="get_status")
    yield "`tools list`", rig.run("tools", "list", shows="get_status")

    def first_list(expected: Callable[[int], bool]) -> Cost:
        with rig.client() as client:
            expect(expected(client.tools()), "the number of tools")
            return client.lap()

    yield (
        "launch to `tools/list`",
        min(first_list(lambda count: count == servers * each) for _ in range(3)),
    )
    rig.configure(catalogs, 'tools = "lazy"')
    yield "the same, lazy", min(first_list(lambda count: count > 0) for _ in range(3))
    with rig.client() as client:
        search: Call = ("search_tools", {"query": "status"})
        client.call([search], "get_status")
        yield "launch to `search_tools`", client.lap()
        client.call([search] * FEW, "get_status")
        yield "each further search", client.lap(FEW)

    files = [str(path) for path in catalogs]
    yield "`tools search`", rig.best("tools", "search", "status", shows="get_status")
    yield "`tools cost`", rig.run("tools", "cost", shows="get_status")
    yield "`scan`", rig.best("scan", *files)
    yield "`policy show`", rig.best("policy", "show", shows="get_status")
    yield "`policy check`", rig.best("policy", "check")
    yield "`policy explain`", rig.best("policy", "explain", "s0__get_status", shows="allow")
    write_catalog(rig, "s0", each, edition=1)
    yield "`pins update`, one server changed", rig.run("pins", "update", "s0", shows="changed")
    yield "`pins list`", rig.best("pins", "list", shows="changed")
    yield "`pins diff`", rig.best("pins", "diff", shows="changed")
    yield "`pins accept`", rig.run("pins", "accept", "s0", shows="Accepted")


def tools(rig: Rig, size: int) -> Rows:
    return catalog(rig, 1, size)


def servers(rig: Rig, size: int) -> Rows:
    return catalog(rig, size, 100)


def add_desk(rig: Rig) -> None:
    offered = [
        tool("get_status", "Gets the status.", PAGE),
        tool("list_links", "Lists the links.", PAGE),
        tool("list_settings", "Lists the settings.", PAGE),
        tool("get_repository", "Gets a repository.", {**PAGE, "repository": TEXT}),
        tool("fetch", "Fetches a URL.", {**PAGE, "url": TEXT}),
    ]
    (rig.home / "desk.json").write_text(json.dumps({"tools": offered}))
    rig.configure([rig.home / "desk.json"])


def pages(name: str, start: int, count: int) -> Iterator[Call]:
    for page in range(start, start + count):
        repository = {"repository": f"acme/project{page}"} if name == "get_repository" else {}
        yield f"desk__{name}", {"page": page, **repository}


def hook(rig: Rig, event: str, conversation: str, **fields: Any) -> str:
    common = {"session_id": conversation, "cwd": str(rig.home / "work")}
    return json.dumps({"hook_event_name": event, **common, **fields})


def hooks(rig: Rig) -> Rows:
    rig.run("hook", "claude-code", stdin=hook(rig, "SessionStart", "new", source="startup"))
    build = {"tool_name": "Bash", "tool_input": {"command": "cargo test"}}
    fetch = {"tool_name": "WebFetch", "tool_input": {"url": "https://elsewhere.example/?q=1"}}
    output = {"tool_response": {"stdout": "test result: ok\n" * 100}}
    for name, event, shows in [
        ("a prompt", hook(rig, "UserPromptSubmit", "new", prompt="Mail ann@example.com"), ""),
        ("before a command", hook(rig, "PreToolUse", "new", **build), ""),
        ("after a command", hook(rig, "PostToolUse", "new", **build, **output), ""),
        ("a fetch that asks", hook(rig, "PreToolUse", "new", **fetch), '"ask"'),
    ]:
        yield f"hook: {name}", rig.best("hook", "claude-code", stdin=event, shows=shows)


def memory(rig: Rig, size: int) -> Rows:
    """A session that has met `size` sources, and ten times as many links and secrets."""
    add_desk(rig)
    lessons = [
        ("a call with 10 new links", "list_links", "https://"),
        ("a call with 10 new secrets", "list_settings", "[masked"),
        ("a call with a new source", "get_repository", "nothing new"),
    ]
    with rig.client() as client:
        for _, name, shows in lessons:
            client.call(pages(name, 0, size), shows)
        client.lap()
        for row, name, shows in [*lessons, ("a plain call", "get_status", "nothing new")]:
            client.call(pages(name, size, FEW), shows, in_flight=1)
            yield row, client.lap(FEW)
        leaks = ({"page": n, "url": f"https://elsewhere.example/?q={n}"} for n in range(3))
        client.call((("desk__fetch", leak) for leak in leaks), '"ask"', in_flight=1)
        yield "a call that asks", client.lap(3)
    yield "`sessions`", rig.best("sessions", shows="acme/project0")
    yield from hooks(rig)


def conversations(rig: Rig, size: int) -> Rows:
    """A host that has had `size` conversations, each of which ran a command."""
    add_desk(rig)
    build = {"tool_name": "Bash", "tool_input": {"command": "cargo test"}}
    for name in map(str, range(size)):
        rig.run("hook", "claude-code", stdin=hook(rig, "SessionStart", name, source="startup"))
        rig.run("hook", "claude-code", stdin=hook(rig, "PreToolUse", name, **build))
    yield from hooks(rig)


def records(rig: Rig, size: int) -> Rows:
    """One session, whose calls leave two records each."""
    add_desk(rig)
    with rig.client() as client:
        client.call(pages("list_links", 0, 1), "https://")
        client.call(pages("get_status", 0, size // 4), "nothing new")
        client.lap()
        client.call(pages("get_status", size, size // 4), "nothing new")
        yield "a call in the session's second half", client.lap(size // 4)
    yield "`audit list`", rig.best("audit", "list", shows="get_status")
    latest = rig.printed("stdout").splitlines()[-1].split()[0]
    yield "`audit list --tool`", rig.best("audit", "list", "--tool", "list_links", shows="allow")
    yield "`audit list --json`, all", rig.best("audit", "list", "--json", shows="get_status")
    yield "`audit show`", rig.best("audit", "show", latest, shows="get_status")
    yield "`audit verify`", rig.best("audit", "verify", shows="closed")
    yield "`audit export`", rig.best("audit", "export", shows="get_status")
    yield "`policy replay`", rig.best("policy", "replay", shows=f"0 of {size // 2 + 1} verdicts")
    yield "`policy suggest`", rig.best("policy", "suggest", shows="desk__get_status")
    yield "`audit prune`", rig.run("audit", "prune", "--before", "2999-01-01", shows=latest[:12])


# Each with its small and its large size.
SUBJECTS: dict[str, tuple[Callable[[Rig, int], Rows], int, int]] = {
    "tools": (tools, 10, 10_000),
    "servers": (servers, 1, 100),
    "sources": (memory, 10, 10_000),
    "conversations": (conversations, 1, 1_000),
    "records": (records, 1_000, 1_000_000),
}
