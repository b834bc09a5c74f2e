"""What a judge is sent for three rubrics on each of 40 outputs, by agentv and by Promptfoo.

Every part of a request that a vendor bills is counted: the messages with their roles, and any
schema or tools. Tokens are GPT-4o's. Run it in a network namespace that has only loopback.
"""

import argparse
import json
import os
import sys
import tempfile
from itertools import islice
from pathlib import Path

from timing import AGENTV, HERE, measure, print_heading, print_row
from workloads import write_suite

sys.path.append(str(HERE.parent))
from support.model_server import ModelServer

CASES = 40
RUBRICS = [
    "Follows every instruction in the request",
    "Is written in clear, grammatical language",
    "Contains no apology or disclaimer",
]
TOKENS_PER_MESSAGE = 4


def suite_for(pairs, folder, port):
    checks = [{"type": "llm-rubric", "value": text} for text in RUBRICS]
    tests = [{"vars": {"question": q}, "providerOutput": a, "assert": checks} for q, a in pairs]
    return write_suite(folder, tests, port=port, prompts=["{{question}}"])


def billed(call):
    shapes = [call.body[key] for key in ("response_format", "tools") if key in call.body]
    texts = [message["content"] for message in call.body["messages"]]
    return texts + [json.dumps(shape, separators=(",", ":")) for shape in shapes]


def run(scratch, promptfoo, pairs):
    os.environ |= {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING")}
    os.environ |= {
        "PROMPTFOO_CONFIG_DIR": str(scratch / "promptfoo"),
        "LITELLM_OFFLINE_MODE": "true",
    }
    from litellm import encode

    commands = {
        "Promptfoo": [promptfoo, "eval", "--no-table", "--no-progress-bar"],
        "agentv": [AGENTV, "eval"],
        "agentv --economy": [AGENTV, "eval", "--economy"],
    }
    length = sum(len(output) for _, output in pairs) // len(pairs)
    print_heading(f"Outputs of {length:,} characters", "Calls", "Characters", "Tokens")
    peer = None
    with ModelServer() as server:
        port = int(server.url.rpartition(":")[2].removesuffix("/v1"))
        folder = suite_for(pairs, scratch / "bill", port)
        for name, command in commands.items():
            server.calls.clear()
            measure([*command, "--no-cache"], folder, f"{len(pairs)} passed", rounds=1)
            texts = [text for call in server.calls for text in billed(call)]
            tokens = sum(len(encode(model="gpt-4o", text=text)) for text in texts)
            tokens += TOKENS_PER_MESSAGE * sum(len(call.body["messages"]) for call in server.calls)
            sizes = (sum(map(len, texts)), tokens)
            peer = peer or sizes
            cells = (f"{n:,} ({n / base:.2f}x)" for n, base in zip(sizes, peer, strict=True))
            print_row(name, len(server.calls), *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="JSONL, with a question and an output on each line")
    parser.add_argument("--keys", nargs=2, default=["prompt", "response"], help="their names")
    parser.add_argument("--promptfoo", default="promptfoo", help="its command")
    given = parser.parse_args()
    with given.file.open() as lines, tempfile.TemporaryDirectory() as scratch:
        rows = map(json.loads, islice(lines, CASES))
        run(Path(scratch), given.promptfoo, [[row[key] for key in given.keys] for row in rows])


if __name__ == "__main__":
    main()
