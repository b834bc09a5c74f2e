"""A script that stands in for a judge, so that the example needs no key. It understands nothing.

It answers only `context-faithfulness`, and finds a sentence supported only if a passage has it word
for word. A real assistant paraphrases, so give yours a model as its judge, with --grader.
"""

import re


def sections(name, text):
    return [body for _, body in re.findall(rf"<({name}-\d+-\w+)>\n(.*?)\n</\1>", text, re.DOTALL)]


def call_api(prompt, options, context):
    question = context["messages"][-1]["content"]
    if '"claims"' not in question:
        return {"error": "the scripted judge can only answer context-faithfulness"}
    passages, verdicts = sections("passage", question), {}
    for number, sentence in enumerate(sections("sentence", question), 1):
        quoted = any(sentence in passage for passage in passages)
        reason = f"Scripted judge: {'a' if quoted else 'no'} passage has these very words."
        verdicts[f"c{number}"] = {"reason": reason, "pass": quoted}
    return {"output": verdicts}
