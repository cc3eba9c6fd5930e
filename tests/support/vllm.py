"""How versions of vLLM, and servers like it, refuse a prompt and a cap that together pass the context."""

from tests.support.openai_server import OpenAIServer, failure

CONTEXT = 8192
WORDINGS = {
    "in the messages": "This model's maximum context length is {context} tokens. However, you requested {total} tokens"
    " ({prompt} in the messages, {cap} in the completion).",
    "request has": "'max_tokens' or 'max_completion_tokens' is too large: {cap}. This model's maximum context length is"
    " {context} tokens and your request has {prompt} input tokens ({cap} > {context} - {prompt}).",
    "you passed": "You passed {counted} input tokens and requested {cap} output tokens. However, the model's context"
    " length is only {context} tokens.",
    "at least": "This model's maximum context length is {context} tokens. However, you requested {cap} output tokens"
    " and your prompt contains at least {counted} input tokens.",
    "SGLang": "Requested token count exceeds the model's maximum context length of {context} tokens. You requested a"
    " total of {total} tokens: {prompt} tokens from the input messages and {cap} tokens for the completion.",
}


def complaint(wording, prompt, cap):
    cap = cap or 0
    if cap > CONTEXT:
        return f"max_tokens={cap} cannot be greater than max_model_len=max_total_tokens={CONTEXT}."
    sizes = {"context": CONTEXT, "prompt": prompt, "cap": cap, "total": prompt + cap, "counted": CONTEXT - cap + 1}
    return WORDINGS[wording].format(**sizes) if prompt + cap > CONTEXT else None


def vllm_server(wording):
    """A character of the last message is a token."""

    def answer(request):
        words = complaint(wording, len(request.json["messages"][-1]["content"]), request.json.get("max_tokens"))
        return failure(400, words) if words else "It fits."

    return OpenAIServer(answer)
