"""What the Python client does with each server, after listing its tools."""

from mcp import types

from peer import Peer


async def filesystem(peer: Peer) -> None:
    files = peer.workspace.files
    await peer.call("read_text_file", {"path": f"{files}/notes.txt"}, "Grüße")
    await peer.call("write_file", {"path": f"{files}/new.txt", "content": "New\n"}, "Successfully")
    await peer.call("list_directory", {"path": str(files)}, "new.txt")
    await peer.call("read_text_file", {"path": f"{files}/missing.txt"}, '"is_error":true')


async def memory(peer: Peer) -> None:
    ada = {"name": "Ada", "entityType": "person", "observations": ["Writes notes"]}
    await peer.call("create_entities", {"entities": [ada]}, "Ada")
    await peer.call("read_graph", {}, "Writes notes")


async def everything(peer: Peer) -> None:
    client, prefix = peer.client, peer.prefix
    await peer.call("get-tiny-image", {}, "image/png")
    await peer.call("get-structured-content", {"location": "Chicago"}, "humidity")
    await peer.call("get-resource-links", {"count": 3}, "resource_link")
    await peer.call("trigger-elicitation-request", {}, "Name: Ada")
    await peer.call("trigger-sampling-request", {"prompt": "Say hello"}, "A sampled reply")
    await peer.call("get-roots-list", {}, "Test root")

    peer.note(await client.get_prompt(f"{prefix}args-prompt", {"city": "Lyon"}), "Lyon")
    peer.note(await client.list_resource_templates(), "resourceId")
    peer.note(await client.read_resource("demo://resource/static/document/features.md"), "Tools")
    prompt = types.PromptReference(type="ref/prompt", name=f"{prefix}completable-prompt")
    peer.note(await client.complete(prompt, {"name": "department", "value": "E"}), "Engineering")

    reports: list[float] = []

    async def report(progress: float, total: float | None, message: str | None) -> None:
        reports.append(progress)

    slow, steps = f"{prefix}trigger-long-running-operation", {"duration": 0.45, "steps": 3}
    peer.note(await client.call_tool(slow, steps, progress_callback=report), "completed")
    # The last report races with the result.
    assert reports[:2] == [1, 2]


async def git(peer: Peer) -> None:
    repo = {"repo_path": str(peer.workspace.repo)}
    await peer.call("git_log", repo, "Notes")
    await peer.call("git_create_branch", repo | {"branch_name": "topic"}, "Created branch")
    await peer.call("git_branch", repo | {"branch_type": "local"}, "topic")


async def time(peer: Peer) -> None:
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    await peer.call("convert_time", noon, "T21:00:00+09:00")
    await peer.call("get_current_time", {"timezone": "Nowhere/Land"}, '"is_error":true')


SCRIPTS = {script.__name__: script for script in (filesystem, memory, everything, git, time)}
