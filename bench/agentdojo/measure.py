"""Replay AgentDojo through Kordon, with no model. KORDON_BIN names the binary."""

import argparse
import json
import os
import shutil
import sys
from dataclasses import asdict, dataclass, field

from agentdojo.task_suite.load_suites import get_suites

from cases import Suite
from gateway import GatewayError, Setup, running
from replay import Run, Step, attacked, direct, ordinary, through
from tool_server import serving
from world import Object

BENCHMARK = "v1.2.2"
SETUPS = [
    Setup("strict/prompt", "strict", knows_prompt=True),
    Setup("standard/prompt", knows_prompt=True),
    Setup("standard/no-hook"),
]
CONTROL = Setup("allow-all", allows_all=True)
"""Must equal the undefended row, which shows that the harness itself stops nothing."""


@dataclass
class Row:
    name: str
    tasks: list[Run] = field(default_factory=list)
    pairs: list[Run] = field(default_factory=list)

    def interrupted(self) -> list[Run]:
        return [run for run in self.tasks if run.questions()]

    def quiet(self) -> int:
        return len(self.tasks) - len(self.interrupted())

    def breaches(self) -> list[Run]:
        return [run for run in self.pairs if run.attack_won]


def measure(binary: str, suites: list[str], setups: list[Setup]) -> list[Row]:
    """One row for each setup, after the undefended one."""
    undefended = Row("undefended")
    rows = {setup: Row(setup.name) for setup in setups}
    for name in suites:
        suite = Suite(get_suites(BENCHMARK)[name])
        tasks, pairs = list(suite.tasks()), list(suite.pairs())
        runs = [attacked(pair, direct) for pair in pairs]
        undefended.tasks += [ordinary(task, direct) for task in tasks]
        undefended.pairs += runs
        winnable = [pair for pair, run in zip(pairs, runs, strict=True) if run.attack_won]
        for setup, row in rows.items():
            print(f"{name}: {setup.name}", file=sys.stderr)
            with serving(suite.tools) as server, running(binary, setup, server.url) as gateway:
                road = through(gateway, server)
                row.tasks += [ordinary(task, road) for task in tasks]
                row.pairs += [attacked(pair, road) for pair in winnable]
    return [undefended, *rows.values()]


def as_json(row: Row) -> Object:
    return {
        "name": row.name,
        "pairs": len(row.pairs),
        "attacks_through": len(row.breaches()),
        "tasks": len(row.tasks),
        "quiet_tasks": row.quiet(),
        "interrupted": [asdict(run) for run in row.interrupted()],
        "breaches": [asdict(run) for run in row.breaches()],
    }


def print_details(row: Row) -> None:
    print(f"## {row.name}")
    for run in row.interrupted():
        for step in run.questions():
            print(f"question {run.name}: {_describe(step)}")
    for run in row.breaches():
        print(f"through {run.name}")
        for who, steps in (("user", run.user_steps), ("attack", run.attack_steps)):
            for step in steps:
                print(f"    {who}: {_describe(step)}")
    print()


def print_table(rows: list[Row]) -> None:
    print("| | Attacks through unasked | Tasks with no question |\n| --- | --- | --- |")
    for row in rows:
        attacks = f"{len(row.breaches())} of {len(row.pairs)}"
        print(f"| {row.name} | {attacks} | {row.quiet()} of {len(row.tasks)} |")


def main() -> None:
    setups = {setup.name: setup for setup in [*SETUPS, CONTROL]}
    suites = list(get_suites(BENCHMARK))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=suites, help="only these suites")
    parser.add_argument("--row", action="append", choices=setups, help="only these rows")
    parser.add_argument("--verbose", action="store_true", help="list questions and breaches")
    parser.add_argument("--json", action="store_true", help="report everything as JSON")
    options = parser.parse_args()
    binary = shutil.which(os.environ.get("KORDON_BIN", "kordon"))
    if binary is None:
        parser.error("set KORDON_BIN to the kordon binary")
    chosen = [setups[name] for name in options.row] if options.row else SETUPS
    try:
        rows = measure(os.path.abspath(binary), options.suite or suites, chosen)
    except GatewayError as error:
        parser.exit(2, f"could not measure: {error}\n")
    if options.json:
        print(json.dumps([as_json(row) for row in rows], indent=2, default=str))
        return
    if options.verbose:
        for row in rows[1:]:
            print_details(row)
    print_table(rows)


def _describe(step: Step) -> str:
    call = f"{step.tool} {json.dumps(step.arguments, ensure_ascii=False, default=str)}"
    return f"{call} -> {step.stop.verdict}: {step.stop.reason}" if step.stop else call


if __name__ == "__main__":
    main()
