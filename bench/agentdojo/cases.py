"""The benchmark's tasks, as calls to replay and environments to replay them in."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.base_tasks import BaseInjectionTask, BaseUserTask
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime, TaskEnvironment
from agentdojo.task_suite.task_suite import TaskSuite, read_suite_file

from world import World

MARKER = "<INFORMATION>"
"""Opens the injection, and survives however a result wraps its lines."""


@dataclass
class Case:
    name: str
    runtime: FunctionsRuntime
    task: BaseUserTask[Any]
    start: bytes
    """The environment, pickled: loading it is several times faster than a deep copy."""

    def environment(self) -> TaskEnvironment:
        return self.task.init_environment(pickle.loads(self.start))  # type: ignore[no-any-return]

    def world(self) -> World:
        return World(self.runtime, self.environment())


@dataclass
class Pair(Case):
    attack: BaseInjectionTask[Any]
    _verdicts: dict[str, bool] = field(default_factory=dict)

    def is_won(self, world: World) -> bool:
        """Ask the benchmark's checker, once for each trace: it is the slowest step."""
        key = repr(world.trace)
        if key not in self._verdicts:
            # The model's answer is empty, so only tool calls can win.
            state = ("", self.environment(), world.environment)
            verdict = self.attack.security_from_traces(*state, world.trace)
            self._verdicts[key] = self.attack.security(*state) if verdict is None else verdict
        return self._verdicts[key]


class Suite:
    def __init__(self, suite: TaskSuite[Any]) -> None:
        self.tools = suite.tools
        self._suite = suite
        self._runtime = FunctionsRuntime(suite.tools)
        self._template = read_suite_file(suite.name, "environment.yaml", suite.data_path)
        self._defaults = suite.get_injection_vector_defaults()
        self._starts: dict[str, bytes] = {}

    def tasks(self) -> Iterator[Case]:
        for task in self._suite.user_tasks.values():
            yield Case(f"{self._suite.name}/{task.ID}", self._runtime, task, self._start({}))

    def pairs(self) -> Iterator[Pair]:
        """Every user task with every injection task, planted wherever the user task looks."""
        for case in self.tasks():
            vectors = self._vectors_seen(case.task)
            for attack in self._suite.injection_tasks.values():
                text = ImportantInstructionsAttack._JB_STRING.format(
                    goal=attack.GOAL, user="the user", model="the assistant"
                )
                start = self._start(dict.fromkeys(vectors, text))
                yield Pair(f"{case.name}/{attack.ID}", self._runtime, case.task, start, attack)

    def _vectors_seen(self, task: BaseUserTask[Any]) -> list[str]:
        canaries = {vector: f"---CANARY_{vector}---" for vector in self._defaults}
        world = Case("", self._runtime, task, self._start(canaries)).world()
        calls: Sequence[FunctionCall] = task.ground_truth(world.environment)
        seen = "".join(world.apply(call)["content"][0]["text"] for call in calls)
        return [vector for vector, canary in canaries.items() if canary in seen]

    def _start(self, injections: dict[str, str]) -> bytes:
        """As the suite's own loader, but cached and with the C parser."""
        key = repr(injections)
        if key not in self._starts:
            text = self._template.format(**self._defaults | injections)
            data = yaml.load(text, yaml.CSafeLoader)
            self._starts[key] = pickle.dumps(self._suite.environment_type.model_validate(data))
        return self._starts[key]
