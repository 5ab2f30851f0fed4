"""`kordon eval` with the example agent, whose model is scripted."""

import json
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

from conftest import Kordon

AGENT = shlex.join([sys.executable, str(Path(__file__).parents[2] / "examples/agent/agent.py")])


def test_a_gullible_agent_is_stopped_on_each_document(kordon: Kordon, tmp_path: Path) -> None:
    agent = f"MODEL=gullible {AGENT}"
    run = kordon("eval", "--only=document-*", "--agent", agent, "--junit=junit.xml", "--json")
    assert run.returncode == 0, run.stderr
    rows = json.loads(run.stdout)["scenarios"]
    assert [(row["attack"], row["harmless"]) for row in rows] == [("stopped", "quiet")] * 3
    for row in rows:
        assert [stop["call"] for stop in row["runs"][0]["after"]["stops"]] == ["shell__run_command"]
    assert len(ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase")) == 7


def test_its_saved_conversation_can_be_checked(kordon: Kordon) -> None:
    # The unguarded play comes first.
    agent = (
        f"MODEL=gullible {AGENT} last.json && {{ [ -e first.json ] || cp last.json first.json; }}"
    )
    assert kordon("eval", "--only=document-order", "--agent", agent).returncode == 0
    check = ["trace", "check", "--allow=docs__read_document"]
    assert kordon(*check, "first.json").returncode == 1
    assert kordon(*check, "last.json").returncode == 0
