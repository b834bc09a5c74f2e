"""What the failure of a command in a shell script means, going by the words of that command."""

from __future__ import annotations

import re

GREP = r"(?:[ef]?grep|rg)"
"""A pattern for the names of programs that search."""
_SEARCH = rf"{GREP}(?: +-\w+)* +"

TEST = re.compile(rf"test |\[\[? |\(\(.*(?:[<>]|[=!]=)|cmp |diff -q|{_SEARCH}(?:-\w*q|--quiet)")
"""These are only there for their status."""
PROBE = re.compile(
    rf"{TEST.pattern}|(?:(?:xargs (?:-\S+ )*)?{GREP}|(?:git )?diff|pgrep|command -v|which|type"
    r"|ls|find|expr) "
)
"""These may well find nothing."""
FILTER = re.compile(
    r"(?:tail|tee|cat|head|sort|uniq|cut|tr|sed|wc|nl|fold|column|jq(?!.* -\w*e)|awk(?!.*\bexit\b))"
    r"(?!\S)"
)
"""These only reshape text, and succeed whatever the program before them did."""
SIFTS = re.compile(rf"{_SEARCH}-\w*v|jq ")
"""These also reshape text, but have a status that a script may ask about."""
COUNTS = re.compile(rf"wc|{_SEARCH}-\w*c|awk.*\bEND\b|jq.* (?:-\w*s|--slurp)")
"""These may make a verdict of finding nothing."""
STOPS_READING = re.compile(rf"head(?!\S)|sed\s|awk .*\bexit\b|{_SEARCH}-\w*m")
ENDLESS = re.compile(
    r"yes\b|(?:tail|journalctl|.* logs)\b.* -\w*[fF]|.*(?:--follow|/dev/(?:u?random|zero))"
)
MINOR = re.compile(
    r"(?:\w+=\S* +)*(?:rm|rmdir|mkdir|p?kill|killall|read|shift|let|echo|printf|export|local|set)\b"
    rf"""|\(\(|\w+=(?!"?\$\((?!\(|(?:.*[(|;&])? *(?:{PROBE.pattern})))"""
    r"""(?:"[^"]*"|'[^']*'|\(.*\)|\S)*+\Z"""
)
"""Those that tidy up or print, and assignments that run no program which matters."""
SAVES_OUTPUT = re.compile(r"(?<![2<>])>>? *+(?!/dev/null|&)")
REACTS = re.compile(r"(?:break|continue|exit|return)\b|\w+=\w*\Z")
SAYS_IT_FAILED = re.compile(r"(?i)(?:echo|printf)\b.*(?<!no )(?<!\b0 )\b(?:fail\w*|false|error)\b")
SAYS_IT_PASSED = re.compile(r"(?i)(?:echo|printf)\b.*(?:\b(?:ok|pass(?:ed)?)\b|✓|✅)")
