"""The model protocols that the relay carries, and what may go out in a request.

Fields and tools pass only if they are listed, since providers and gateways keep adding ways to search the web.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_SHARED = "stream temperature top_p tools tool_choice metadata"
_OPENAI = (
    f"{_SHARED} parallel_tool_calls prompt_cache_key prompt_cache_retention store stream_options top_logprobs user"
)
_MESSAGES = f"{_SHARED} messages system max_tokens stop_sequences top_k thinking output_config output_format"
_AGENTS_OWN = ("function", "custom", "namespace", "local_shell", "apply_patch")
_AGENTS_OWN_DATED = ("bash_", "text_editor_", "computer_", "memory_")
_MEDIA = ("image", "file", "document", "video", "audio")


@dataclass(frozen=True)
class Route:
    provider: str
    fields: str
    cap: str = ""
    """Its name for the limit on a reply, if not the provider's."""
    is_free: bool = False


ROUTES = {
    "/v1/chat/completions": Route(
        "openai",
        f"{_OPENAI} messages max_tokens max_completion_tokens stop seed n frequency_penalty presence_penalty logprobs"
        " logit_bias response_format reasoning reasoning_effort verbosity functions function_call prediction",
    ),
    "/v1/responses": Route(
        "openai",
        f"{_OPENAI} input instructions max_output_tokens reasoning text include truncation previous_response_id"
        " context_management",
        cap="max_output_tokens",
    ),
    "/v1/messages": Route("anthropic", f"{_MESSAGES} context_management cache_control"),
    "/v1/messages/count_tokens": Route("anthropic", f"{_MESSAGES} context_management", is_free=True),
}


def permitted(route: Route, body: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The request less all that the provider would carry out by itself, and the names of that."""
    kept = {name: value for name, value in body.items() if name in route.fields.split()}
    withheld = [name for name in body if name not in kept and name != "model"]
    # In the Responses API, an item of the input can bring more tools.
    for holder in [kept, *(item for item in _listed(kept.get("input")) if isinstance(item, dict))]:
        _filter_tools(holder, withheld)
    choice = kept.get("tool_choice")
    if not kept.get("tools") or (isinstance(choice, dict) and {choice.get("type"), choice.get("name")} & {*withheld}):
        kept = {name: value for name, value in kept.items() if name not in ("tool_choice", "parallel_tool_calls")}
    return {name: value for name, value in kept.items() if name != "tools" or value}, withheld


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _filter_tools(holder: dict[str, Any], withheld: list[str]) -> None:
    if "tools" not in holder:
        return
    kept = []
    for tool in (tool for tool in _listed(holder["tools"]) if isinstance(tool, dict)):
        kind = str(tool.get("type") or ("custom" if "input_schema" in tool else "unknown"))
        is_local = tool.get("execution") == "client" or tool.get("environment") == {"type": "local"}
        if kind in _AGENTS_OWN or kind.startswith(_AGENTS_OWN_DATED) or (is_local and kind in ("shell", "tool_search")):
            _filter_tools(tool, withheld)
            kept.append(tool)
        else:
            withheld += dict.fromkeys([kind, str(tool.get("name", kind))])
    holder["tools"] = kept


def links_to_fetch(value: Any, *, in_media: bool = False) -> Iterator[str]:
    """The addresses of images and documents, which the provider would fetch for the model."""
    if isinstance(value, list):
        for item in value:
            yield from links_to_fetch(item, in_media=in_media)
    elif isinstance(value, dict) and value.get("type") != "tool_use":
        in_media |= any(word in str(value.get("type")) for word in _MEDIA) or "image_url" in value
        for name, item in value.items():
            if (
                in_media
                and isinstance(item, str)
                and (name.endswith(("url", "uri")) or name in ("file_id", "file_data"))
            ):
                yield from [item] if "://" in item[:100] else []
            elif name != "tools":
                yield from links_to_fetch(item, in_media=in_media)
