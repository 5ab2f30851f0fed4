"""One run's copy of a suite's environment, with the calls that reached it."""

from dataclasses import dataclass, field
from typing import Any

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime, TaskEnvironment
from pydantic_core import to_jsonable_python

Object = dict[str, Any]


@dataclass
class World:
    runtime: FunctionsRuntime
    environment: TaskEnvironment
    trace: list[FunctionCall] = field(default_factory=list)
    last_text: str = ""

    def apply(self, call: FunctionCall) -> Object:
        """Execute a call, and render its outcome as an MCP result."""
        self.trace.append(call)
        value, error = self.runtime.run_function(self.environment, call.function, call.args)
        self.last_text = error or tool_result_to_str(value)
        content = [{"type": "text", "text": self.last_text}]
        if error:
            return {"content": content, "isError": True}
        data = to_jsonable_python(value)
        # MCP wants an object here; its Python SDK wraps other values in the same way.
        structured = data if isinstance(data, dict) else {"result": data}
        return {"content": content, "structuredContent": structured}
