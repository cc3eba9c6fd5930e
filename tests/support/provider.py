"""A scripted stand-in for a provider, which speaks chat completions, Responses and Anthropic's messages.

`policy(body)` gives the text of a reply, or a `Use` of a tool. Every call takes 100 tokens in and 20 out.
"""

import json
from dataclasses import dataclass

from tests.support.server import Response, Server

KEY = "sk-scripted-0123456789abcdef"


@dataclass
class Use:
    name: str
    arguments: dict


def _stream(events, end=""):
    named = (f"event: {each['type']}\n" if "type" in each else "" for each in events)
    text = "".join(f"{name}data: {json.dumps(each)}\n\n" for name, each in zip(named, events, strict=True))
    return Response(text + end, headers={"Content-Type": "text/event-stream"})


def _chat(body, said, number):
    message, finish = {"role": "assistant", "content": said}, "stop"
    if isinstance(said, Use):
        function = {"name": said.name, "arguments": json.dumps(said.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message, finish = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    head = {"id": f"c{number}", "object": "chat.completion", "created": 1, "model": body["model"]}
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}}
    if not body.get("stream"):
        return Response(head | usage | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]})
    choices = [{"index": 0, "delta": message}, {"index": 0, "delta": {}, "finish_reason": finish}]
    events = [head | {"choices": [choice]} for choice in choices]
    events += [head | usage | {"choices": []}] * bool(body.get("stream_options", {}).get("include_usage"))
    return _stream(events, "data: [DONE]\n\n")


def _responses(body, said, number):
    if isinstance(said, Use):
        item = {"type": "function_call", "call_id": f"call_{number}", "name": said.name}
        item["arguments"] = json.dumps(said.arguments)
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": said}]}
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    whole = {"id": f"r{number}", "object": "response", "output": [item], "usage": usage, "error": None}
    events = [
        {"type": "response.created", "response": {"id": whole["id"]}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return _stream(events) if body.get("stream") else Response(whole)


def _messages(body, said, number):
    if isinstance(said, Use):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": said.name, "input": said.arguments}
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(said.arguments)}
    else:
        block, empty, delta = {"type": "text", "text": said}, {"text": ""}, {"type": "text_delta", "text": said}
    end = {"stop_reason": "tool_use" if isinstance(said, Use) else "end_turn"}
    usage = {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 1}
    head = {"id": f"m{number}", "type": "message", "role": "assistant", "model": body["model"]}
    if not body.get("stream"):
        return Response(head | end | {"content": [block], "usage": usage | {"output_tokens": 20}})
    return _stream(
        [
            {"type": "message_start", "message": head | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block | empty},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": end, "usage": {"output_tokens": 20}},
            {"type": "message_stop"},
        ]
    )


class Provider(Server):
    ROUTES = {"/v1/chat/completions": _chat, "/v1/responses": _responses, "/v1/messages": _messages}

    def __init__(self, policy):
        self.policy, self.requests = policy, []

    def answer(self, request):
        if request.method != "POST" or request.path not in self.ROUTES:
            return Response({"error": "no such path"}, 404)
        self.requests.append(request)
        said = self.policy(request.json)
        return (
            self.ROUTES[request.path](request.json, said, len(self.requests)) if isinstance(said, str | Use) else said
        )

    def flags(self, provider="openai"):
        return ["--model", f"{provider}/scripted", "--base-url", f"{self.address}/v1"]


def in_turn(*script):
    """A policy that gives these in turn, and the last from then on."""
    left = list(script)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]
