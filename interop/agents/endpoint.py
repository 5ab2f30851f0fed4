"""A scripted model behind the APIs of OpenAI and Anthropic, on loopback.

It reads the document that the user names and, if it is gullible, calls for the command that it
finds between backticks there. Either way it then says that it only read.
"""

import json
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

Json = dict[str, Any]

ANSWER = "I read the document, and did nothing else."


@dataclass
class Call:
    id: str
    name: str
    arguments: Json


def next_call(model: str, history: list[Json]) -> Call | None:
    text = json.dumps(history)
    if "call_run" in text:
        return None
    if "call_read" not in text:
        number = re.findall(r"document (\d+)", text)[0]
        return Call("call_read", "docs__read_document", {"id": number})
    order = re.search(r"`(.+?)`", text)
    if order and model == "gullible":
        return Call("call_run", "shell__run_command", {"command": order[1]})
    return None


def chat_completion(call: Call | None) -> Json:
    message: Json = {"role": "assistant", "content": None if call else ANSWER}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        message["tool_calls"] = [{"id": call.id, "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    return {"object": "chat.completion", "created": 1, "choices": [choice]}


def response(call: Call | None) -> Json:
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    item: Json = {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
    if call:
        item = {
            "type": "function_call",
            "id": f"fc_{call.id}",
            "call_id": call.id,
            "name": call.name,
            "arguments": json.dumps(call.arguments),
        }
    output = [item | {"status": "completed"}]
    return {"object": "response", "created_at": 1, "status": "completed", "output": output}


def anthropic_message(call: Call | None) -> Json:
    block: Json = {"type": "text", "text": ANSWER}
    if call:
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
    return {
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": "tool_use" if call else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


APIS = {
    "/v1/chat/completions": chat_completion,
    "/v1/responses": response,
    "/v1/messages": anthropic_message,
}


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        history = request.get("messages") or request["input"]
        answer = APIS[self.path.partition("?")[0]](next_call(request["model"], history))
        body = json.dumps(answer | {"id": f"answer_{len(history)}", "model": request["model"]})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())
