"""A test's vars: lists that multiply it, files that fill them, and vars inside vars."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4, uuid5

from agentv_core import NoVerdictError, SuiteError, run_sync, to_json, track_file
from agentv_plugins.loaders.suites.dialects.layers import Layers, Recorded
from agentv_plugins.loaders.suites.reading.origin import Origin, is_yaml
from agentv_plugins.toolkit.data.filling import fill_each_other, fill_text
from agentv_plugins.toolkit.files.documents import read_document
from agentv_plugins.toolkit.files.references import (
    DOCUMENTS,
    Reference,
    check_size,
    expand,
    is_reference,
    read_text,
    reading,
    shown,
    version,
    without_scheme,
)
from agentv_plugins.toolkit.scripting.at_load import call_at_load

Choices = dict[str, list[Any]]
"""For each var that multiplies a test, its values."""

MAX_COMBINATIONS = 100_000

_MOST_KEPT = 10_000
_OPENING_TAG = re.compile(r"\{\{")
"""It searches a long text three times quicker than `in` does."""
_TEMPLATE = re.compile(r"\{(?:%-?\s*(?:if(?: not)?|for \w+ in) |\{\s*(?=\w+\s*[|[]))(\w+)")

_IMAGES = {
    **{f".{name}": name for name in ("png", "jpeg", "gif", "webp", "bmp", "tiff", "avif", "heic")},
    ".jpg": "jpeg",
    ".tif": "tiff",
    ".svg": "svg+xml",
}
_MEDIA = (".mp3", ".wav", ".ogg", ".flac", ".m4a", ".aac", ".mp4", ".webm", ".mov")


def _text_of_pdf(path: Path) -> str:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, PyPdfError

    check_size(path)
    try:
        text = "\n\n".join(page.extract_text() for page in PdfReader(path).pages).strip()
    except (PyPdfError, DependencyError, ValueError, KeyError) as error:
        raise SuiteError(f"cannot read {shown(path)} as a PDF: {error}") from None
    if not text:
        raise SuiteError(f"{shown(path)} has no text; to show a scan, attach it with `input_files`")
    return text


def _content(path: Path, _version: object) -> str:
    suffix = path.suffix.lower()
    if suffix in _IMAGES or suffix in _MEDIA:
        check_size(path)
        head = f"data:image/{_IMAGES[suffix]};base64," if suffix in _IMAGES else ""
        return head + base64.b64encode(path.read_bytes()).decode()
    if suffix == ".pdf":
        return _text_of_pdf(path)
    return to_json(read_document(path)) if suffix in (".yaml", ".yml") else read_text(path).strip()


def _may_multiply(value: Any, layers: Layers) -> bool:
    is_texts = isinstance(value, list) and value and isinstance(value[0], str)
    return bool(is_texts and not layers.options.get("disable_var_expansion"))


def _picks(choices: Choices) -> Iterator[dict[str, Any]]:
    """Each way to take one item for each name."""
    if prod(map(len, choices.values())) > MAX_COMBINATIONS:
        raise SuiteError(
            f"these lists make more than the limit of {MAX_COMBINATIONS:,} tests, as each item of "
            "a list var makes a test; to pass a list whole, set `options.disableVarExpansion`",
            "vars",
        )
    return (dict(zip(choices, chosen, strict=True)) for chosen in product(*choices.values()))


@dataclass(eq=False, repr=False)
class Variables:
    base_dir: Path
    env: Mapping[str, str]
    with_environment: Callable[[dict[str, Any]], dict[str, Any]]
    prompt: str
    """The first prompt as written, which var functions are given."""
    warn: Callable[[str], None]
    _computed: dict[str, Any] = field(default_factory=dict)
    _uuids: UUID = field(default_factory=uuid4)
    """Each test's `uuid` comes from this, and so is the same whenever the tests are walked."""
    _read: Callable[[Path, object], str] = field(default_factory=lambda: lru_cache(64)(_content))
    """Remembers files for this suite alone, so that each load reads them anew."""

    def read(self, written: Any, origin: Origin, *, in_yaml: bool = True) -> dict[str, Any]:
        """`vars` as a mapping. It may be written as the files that hold one."""
        if type(written) is Recorded:
            return written
        if isinstance(written, dict):
            for key in ("assert", "assertions"):
                if isinstance(inner := written.get(key), list) and inner:
                    raise SuiteError("is indented under 'vars'; it belongs beside it", key)
            reads = in_yaml and origin.reads_environment
            return self.with_environment(written) if reads else written
        names = [] if written is None else written if isinstance(written, list) else [written]
        merged: dict[str, Any] = {}
        for name in names:
            if not isinstance(name, str) or not name.endswith(DOCUMENTS):
                raise SuiteError("must be a mapping of names to values")
            for path in self._find(without_scheme(name), origin):
                self._check_reach(Reference(path), origin)
                if not isinstance(held := read_document(path) or {}, dict):
                    raise SuiteError(f"{shown(path)} must hold a mapping of names to values")
                merged |= self.read(held, origin, in_yaml=is_yaml(path))
        return merged

    def _check_reach(self, source: Reference, origin: Origin) -> None:
        """A row of a dataset may name the project's own documents, and nothing else."""
        if not origin.line:
            return
        if source.is_code:
            raise SuiteError(
                "a row of data cannot run code; set this var in the suite's defaultTest"
            )
        path = source.path.resolve()
        roots = [
            root for root in (self.base_dir.resolve(), Path.cwd()) if path.is_relative_to(root)
        ]
        if not roots or any(part.startswith(".") for part in path.relative_to(roots[0]).parts):
            raise SuiteError(
                "a row of data cannot read hidden or outside files; move the file into the "
                "suite's folder, or set this var in the suite's defaultTest"
            )

    def _find(self, name: str, origin: Origin) -> list[Path]:
        try:
            return expand(name, self.base_dir)
        except SuiteError:
            if not origin.path or origin.path.parent == self.base_dir:
                raise
            return expand(name, origin.path.parent)

    def combinations(self, layers: Layers) -> Iterable[dict[str, Any]]:
        """The finished vars of each test that one written test stands for."""
        written, recorded = layers.vars, layers.recorded
        choices: Choices = {}
        plain = "transform_vars" not in layers.options
        for name, value in written.items():
            if name in recorded:
                continue
            if isinstance(value, str):
                if is_reference(value):
                    choices[name] = self._sources(name, value, layers)
                plain = plain and not _OPENING_TAG.search(value) and value[-1:] != "\n"
            elif isinstance(value, list) and self._multiplies(name, value, layers):
                choices[name] = [one for item in value for one in self._sources(name, item, layers)]
        if plain and not choices:
            return (written,)
        if layers.options.get("transform_vars"):
            return self._each_transformed(layers, choices)
        return self._each(layers, choices)

    def _multiplies(self, name: str, items: list[Any], layers: Layers) -> bool:
        if not _may_multiply(items, layers):
            return False
        if not layers.dialect.is_certain:
            with layers.holder("vars", name).origin.blamed("vars", name):
                layers.dialect.require_certain(
                    "this list", "makes a test of each item", "is one value"
                )
        return not layers.dialect.is_agentv

    def _each(self, layers: Layers, choices: Choices) -> Iterator[dict[str, Any]]:
        for picked in _picks(choices):
            try:
                variables = self._finish({**layers.vars, **picked}, layers.recorded)
            except SuiteError as error:
                raise error.under("vars") from None
            yield variables

    def _each_transformed(self, layers: Layers, choices: Choices) -> Iterator[dict[str, Any]]:
        """`transformVars` sees each list whole. Those that it leaves or makes then multiply."""
        lists = {
            name: [self._text(each.path) if isinstance(each, Reference) else each for each in items]
            for name, items in choices.items()
            if isinstance(layers.vars[name], list)
        }
        blamed = layers.holder("options", "transform_vars").origin.blamed
        if lists:
            first = next(self._each(layers, choices))
            with blamed():
                changed = self._transformed(first | lists, layers)
            choices = {n: each for n, each in choices.items() if not (n in lists and n in changed)}
        for variables in self._each(layers, choices):
            with blamed():
                changed = self._transformed(variables | lists, layers)
                made = {name: new for name, new in changed.items() if _may_multiply(new, layers)}
                picks = _picks({} if layers.dialect.is_agentv else made)
                variants = [self._named(changed | picked, layers) for picked in picks]
            yield from (variables | variant for variant in variants)

    def _sources(self, name: str, value: Any, layers: Layers) -> list[Any]:
        if not is_reference(value):
            return [value]
        origin = layers.holder("vars", name).origin
        with origin.blamed("vars", name):
            if "\n" in (value := value.strip()):
                raise SuiteError(
                    f"text follows {value.splitlines()[0]}; a reference must be the whole value, "
                    "so give the file a var of its own and print that here with {{ name }}"
                )
            sources = [Reference.parse(value, self.base_dir)]
            if not sources[0].function:
                sources = [Reference(p) for p in self._find(without_scheme(value), origin)]
            for source in sources:
                self._check_reach(source, origin)
        return sources

    def _finish(self, variables: dict[str, Any], recorded: Collection[str]) -> dict[str, Any]:
        functions = {}
        for name, value in variables.items():
            if isinstance(value, Reference) and value.is_code:
                track_file(value.path)
                functions[name], variables[name] = value, f"{{{{ {name} }}}}"
            elif isinstance(value, Reference):
                variables[name] = self._text(value.path)
            elif isinstance(value, str) and name not in recorded:
                variables[name] = value.removesuffix("\n")
        others = {name: value for name, value in variables.items() if name not in functions}
        fill_each_other(others, recorded)
        self._warn_of_templates(others, recorded)
        computed = {name: self._compute(name, source, others) for name, source in functions.items()}
        if computed:
            others = {
                k: fill_text(v, computed) if isinstance(v, str) and k not in recorded else v
                for k, v in others.items()
            }
        return {**variables, **others, **computed}

    def _warn_of_templates(self, variables: dict[str, Any], recorded: Collection[str]) -> None:
        for name, value in variables.items():
            tags = (
                _TEMPLATE.findall(value) if isinstance(value, str) and name not in recorded else ()
            )
            if not variables.keys().isdisjoint(tags):
                self.warn(
                    f"'{name}' has template tags or filters, which are sent as written since a var "
                    "is data; move that text into the prompt"
                )

    def _named(self, made: dict[str, Any], layers: Layers) -> dict[str, Any]:
        """Reads the files that `transformVars` names. A row's text may be part of their names."""
        files = {k: Reference.parse(v, self.base_dir) for k, v in made.items() if is_reference(v)}
        for file, name in product(files.values(), layers.vars):
            self._check_reach(file, layers.holder("vars", name).origin)
        return made | {name: self._text(file.path) for name, file in files.items()}

    def _text(self, path: Path) -> str:
        with reading(path):
            return self._read(path, version(path))

    def _transformed(self, variables: dict[str, Any], layers: Layers) -> dict[str, Any]:
        """What `transformVars` adds or changes: an expression over `vars`, or a file's function."""
        from agentv_plugins.toolkit.scripting.javascript import snippet

        source = str(layers.options["transform_vars"])
        key = f"{source} {layers.origin!r} {variables}"
        if (kept := self._computed.get(key)) is not None:
            return dict(kept)
        args = [variables, {"prompt": {"raw": self.prompt}, "uuid": str(uuid5(self._uuids, key))}]
        try:
            if is_reference(source):
                track_file((file := Reference.parse(source, self.base_dir)).path)
                made = call_at_load(file, "get_transform", args, self.env)
            else:
                code = snippet(source, "vars, context", lenient=True)
                code = code.placed(self.base_dir, self.env).require()
                made = run_sync(code.call(args, code.time_limit))
            if not isinstance(made, dict):
                raise SuiteError("must return an object that holds the vars")
        except (SuiteError, NoVerdictError) as error:
            raise SuiteError(str(error), "options", "transform_vars") from None
        before = {name: repr(value) for name, value in variables.items()}  # since 1 == True
        changed = {name: new for name, new in made.items() if repr(new) != before.get(name)}
        self._keep(key, changed)
        return changed

    def _keep(self, key: str, value: Any) -> None:
        """Spares the user's function a second call, when the tests are walked again."""
        if len(self._computed) < _MOST_KEPT:
            self._computed[key] = value

    def _compute(self, name: str, source: Reference, others: dict[str, Any]) -> Any:
        if (key := f"{source} {name} {others}") in self._computed:
            return self._computed[key]
        reply = call_at_load(source, "get_var", [name, self.prompt, others], self.env)
        if not isinstance(reply, dict) or (output := reply.get("output")) is None:
            said = reply.get("error") if isinstance(reply, dict) else None
            raise SuiteError(f"{shown(source.path)}: {said or 'must return an `output`'}", name)
        self._keep(key, output := output.strip() if isinstance(output, str) else output)
        return output
