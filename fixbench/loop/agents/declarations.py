"""The agents that fixbench can install: each one's package, command, variables and transcript.

A command runs in bash, with the variables that docs/agents.md lists. `$AGENT` is the installed program.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Package:
    registry: Literal["npm", "pypi"]
    name: str
    version: str
    program: str
    """For npm, the name of the native program among the package's files. For PyPI, its script."""
    date: str = ""
    """The Python packages that this version needs are taken as of this day."""


@dataclass(frozen=True)
class Agent:
    name: str
    command: str
    package: Package | None = None
    providers: tuple[str, ...] = ("openai", "anthropic")
    variables: Mapping[str, str] = field(default_factory=dict)
    read: Callable[[str], str] = str
    """Its output -> a transcript that a person can read."""
    litter: tuple[str, ...] = ()
    """What it leaves in the tree for itself, as in .gitignore."""
    setup: str = ""


def _events(lines_of: Callable[[Any], Iterator[str]]) -> Callable[[str], str]:
    """For an agent that prints a JSON object per line. Any other line stays as it is."""

    def parts(line: str) -> list[str]:
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return [part.rstrip() for part in lines_of(json.loads(line))]
        return [line]

    return lambda output: "\n\n".join(part for line in output.split("\n") for part in parts(line) if part)


def _claude_code(event: Any) -> Iterator[str]:
    for block in event["message"]["content"] if event["type"] in ("assistant", "user") else []:
        if block["type"] == "tool_use":
            yield f"$ {block['input'].get('command') or block['name'] + ' ' + json.dumps(block['input'])}"
        elif isinstance(content := block.get("text") or block.get("content") or "", str):
            yield content
        else:
            yield from (part.get("text", "") for part in content)


def _codex(event: Any) -> Iterator[str]:
    item = event["item"] if event["type"] == "item.completed" else event
    if "command" in item:
        yield f"$ {item['command']}\n{item['aggregated_output']}"
    elif "changes" in item:
        yield "\n".join(f"{change['kind']} {change['path']}" for change in item["changes"])
    else:
        yield item.get("text") or item.get("message") or ""


_LITELLM = {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
_DECLARED = (
    Agent(
        "claude-code",
        '"$AGENT" --print --output-format stream-json --verbose --dangerously-skip-permissions'
        ' --disallowedTools WebSearch,WebFetch --model "$FIXBENCH_MODEL" <"$FIXBENCH_PROMPT"',
        Package("npm", "@anthropic-ai/claude-code", "2.1.358", "claude"),
        providers=("anthropic",),
        variables={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "API_TIMEOUT_MS": "3600000"},
        read=_events(_claude_code),
    ),
    Agent(
        "codex",
        '"$AGENT" exec --json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox --model "$FIXBENCH_MODEL"'
        " -c web_search=disabled -c model_provider=relay -c \"model_providers.relay={name='relay', wire_api='responses',"
        " base_url='$OPENAI_BASE_URL', env_key='OPENAI_API_KEY', stream_idle_timeout_ms=3600000}\" - <\"$FIXBENCH_PROMPT\"",
        Package("npm", "@openai/codex", "0.177.3", "codex"),
        providers=("openai",),
        read=_events(_codex),
    ),
    Agent(
        "aider",
        '"$AGENT" --model "$FIXBENCH_PROVIDER/$FIXBENCH_MODEL" --yes-always --no-auto-commits --no-gitignore --no-pretty'
        " --no-fancy-input --no-check-update --no-analytics --no-show-model-warnings --no-show-release-notes"
        ' --no-detect-urls --message-file "$FIXBENCH_PROMPT"',
        Package("pypi", "aider-chat", "0.86.2", "aider", date="2026-12-25"),
        variables=_LITELLM,
        litter=(".aider*",),
    ),
    Agent(
        "mini-swe-agent",
        '"$AGENT" --model "$FIXBENCH_PROVIDER/$FIXBENCH_MODEL" --yolo --exit-immediately --cost-limit 0'
        ' --task "$(cat "$FIXBENCH_PROMPT")"',
        Package("pypi", "mini-swe-agent", "2.4.6", "mini", date="2026-12-25"),
        variables=_LITELLM | {"MSWEA_CONFIGURED": "true", "MSWEA_COST_TRACKING": "ignore_errors", "COLUMNS": "200"},
    ),
)
AGENTS = {agent.name: agent for agent in _DECLARED}
