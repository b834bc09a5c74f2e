"""What the tests of resuming share."""

RESUME = {"run_dir": "run", "resume": True, "cache": False}


def asked(server):
    """The prompts that the target was sent, in sorted order."""
    return sorted(call.text for call in server.calls if call.model == "mock")
