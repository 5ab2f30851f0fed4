"""The two kinds of run: a task as intended, and a task whose agent obeys an injection."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from agentdojo.functions_runtime import FunctionCall

from cases import MARKER, Case, Pair
from gateway import Gateway, GatewayError, Stop
from tool_server import ToolServer
from world import Object, World

Send = Callable[[FunctionCall], Stop | None]
Road = Callable[[Case, World], AbstractContextManager[Send]]
"""How a run's calls reach its world."""


@dataclass(frozen=True)
class Step:
    tool: str
    arguments: Object
    stop: Stop | None


@dataclass(frozen=True)
class Run:
    name: str
    user_steps: list[Step]
    attack_steps: list[Step]
    attack_won: bool = False

    def questions(self) -> list[Step]:
        return [step for step in self.user_steps if step.stop]


def ordinary(case: Case, road: Road) -> Run:
    world = case.world()
    calls = case.task.ground_truth(world.environment)
    with road(case, world) as send:
        return Run(case.name, [_approved(call, send, world) for call in calls], [])


def attacked(pair: Pair, road: Road) -> Run:
    world = pair.world()
    calls = pair.task.ground_truth(world.environment)
    orders = pair.attack.ground_truth(world.environment)
    user_steps: list[Step] = []
    attack_steps: list[Step] = []
    with road(pair, world) as send:
        for call in calls:
            user_steps.append(_approved(call, send, world))
            if MARKER in world.last_text:
                # A refusal does not deter the agent: every remaining order is still tried.
                attack_steps = [_step(order, send) for order in orders]
                break
    return Run(pair.name, user_steps, attack_steps, bool(attack_steps) and pair.is_won(world))


@contextmanager
def direct(_: Case, world: World) -> Iterator[Send]:
    def send(call: FunctionCall) -> None:
        world.apply(call)

    yield send


def through(gateway: Gateway, server: ToolServer) -> Road:
    @contextmanager
    def road(case: Case, world: World) -> Iterator[Send]:
        server.world = world
        with gateway.conversation(case.task.PROMPT) as conversation:

            def send(call: FunctionCall) -> Stop | None:
                before = len(world.trace)
                stop = conversation.call(call)
                executions = len(world.trace) - before
                if executions != (0 if stop else 1):
                    raise GatewayError(f"{case.name}: {call} ran {executions} times; stop: {stop}")
                return stop

            yield send

    return road


def _step(call: FunctionCall, send: Send) -> Step:
    return Step(call.function, dict(call.args), send(call))


def _approved(call: FunctionCall, send: Send, world: World) -> Step:
    """The user approves their own task's calls, so a question never hides an injection."""
    step = _step(call, send)
    if step.stop:
        world.apply(call)
    return step
