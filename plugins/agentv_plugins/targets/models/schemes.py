"""The words that start the ids of models. Every run reads them, to announce its targets."""

_SAME = "openai anthropic azure bedrock ollama groq mistral openrouter deepseek xai cohere"
SCHEMES = {
    **{name: name for name in f"{_SAME} perplexity cerebras huggingface voyage gemini".split()},
    "azureopenai": "azure",
    "google": "gemini",
    "vertex": "vertex_ai",
    "togetherai": "together_ai",
    "fireworks": "fireworks_ai",
    "litellm": "litellm_proxy",
    "hf": "huggingface",
    "alibaba": "dashscope",
    "ai21": "ai21_chat",
    "alicloud": "dashscope",
    "aliyun": "dashscope",
    "nvidia": "nvidia_nim",
    "vercel": "vercel_ai_gateway",
}
"""The litellm vendor for the word before the first colon."""
