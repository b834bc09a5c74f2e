"""What one test asks: the suite's prompts with its vars filled in, or its own `input`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agentv_core import Case, Prompt, SuiteError, to_text
from agentv_plugins.loaders.suites.dialects.inputs import as_messages, build_prompt
from agentv_plugins.loaders.suites.dialects.layers import Layers
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.prompts import WrittenPrompt
from agentv_plugins.loaders.suites.providers.labels import is_named, require_named
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.scope import SuiteScope
from agentv_plugins.loaders.suites.tests.undefined_names import PromptNames, Usage
from agentv_plugins.loaders.suites.vocabulary import MODEL_OPTIONS, NAME_THE_COLUMNS
from agentv_plugins.toolkit.data.values import listed

_SHAPE_THE_PROMPT = frozenset(("prefix", "suffix", *MODEL_OPTIONS))


@dataclass(eq=False, repr=False)
class Questions:
    document: Document
    usage: Usage
    _own: SuiteScope = field(init=False)
    """For the text in a test itself."""

    def __post_init__(self) -> None:
        self._own = replace(self.document.scope, whole_values=True)

    def chosen(self, layers: Layers, variables: dict[str, Any]) -> Sequence[WrittenPrompt]:
        """The templates that the test uses."""
        document, prompts = self.document, self.document.prompts
        if layers.get("input") is not None:
            return ()
        if not prompts:
            if layers.has_turns or layers.simulates_user:
                return ()
            if name := next((n for n in ("prompt", "input") if n in variables), None):
                return [WrittenPrompt(f"{{{{ {name} }}}}", layers.origin)]
            if layers.get("provider_output") is not None:
                return ()
            if not (variables and (document.root.get("providers") or document.options.targets)):
                hint = f"; {NAME_THE_COLUMNS}" if layers.origin.is_data and not variables else ""
                raise SuiteError(f"the test has no 'input', and the suite has no 'prompts'{hint}")
        if (labels := layers.get("prompts")) is None:
            return prompts
        require_named("prompt", listed(labels), [(p.label, p.id) for p in prompts], "prompts")
        return [prompt for prompt in prompts if is_named(listed(labels), prompt.label, prompt.id)]

    def rendered(
        self, layers: Layers, variables: dict[str, Any], written: Sequence[WrittenPrompt]
    ) -> list[Prompt]:
        document = self.document
        shared: Mapping[str, Any] = {} if layers.skips_defaults else document.root
        files = layers.get("input_files") or shared.get("input_files")
        files = files and listed(self._filled("input_files", files, layers, variables))
        if layers.get("input") is not None or (layers.is_direct and shared.get("input")):
            inputs = [shared.get("input"), layers.get("input")]
            prompts = [self.own_input(self._filled("input", inputs, layers, variables), files)]
        else:
            prompts = self._from_templates(layers, variables, written)
            if files:
                attached = build_prompt([], files, document.base_dir).files
                prompts = [replace(each, files=[*attached, *each.files]) for each in prompts]
        if _SHAPE_THE_PROMPT.isdisjoint(layers.options):
            return prompts
        ends = [to_text(layers.options.get(end, "")) for end in ("prefix", "suffix")]
        before, after = map(to_text, self._filled("options", ends, layers, variables))
        return _with_options(prompts, layers.options, before, after)

    def _filled(self, key: str, value: Any, layers: Layers, variables: dict[str, Any]) -> Any:
        """Part of the question that the test writes under `key`, rendered as a prompt is."""
        return self.filled(value, layers.holder(key).origin.at(key), layers, variables)

    def filled(self, value: Any, origin: Origin, layers: Layers, variables: dict[str, Any]) -> Any:
        if not variables and (layers.is_direct or layers.get("input") is not None):
            return value
        env = self.document.template_env if origin.reads_environment else {}
        self._own.variables = names = PromptNames({"vars": variables, "env": env, **variables})
        with origin.blamed():
            filled = self._own.render(value)
        self.usage.lacks(names.lacking, origin, layers.origin)
        return filled

    def _from_templates(
        self, layers: Layers, variables: dict[str, Any], written: Sequence[WrittenPrompt]
    ) -> list[Prompt]:
        document, prompts = self.document, []
        scope = document.scope
        names = PromptNames({"vars": variables, "env": document.template_env, **variables})
        scope.variables = names
        for prompt in written:
            if not prompt.printed <= variables.keys():
                self.usage.lacks(prompt.printed - variables.keys(), prompt.origin, layers.origin)
            for name in prompt.in_single_braces & variables.keys():
                said = f"{{{name}}} is sent as it is; to print the var, write {{{{ {name} }}}}"
                document.warn(said, prompt.origin)
            try:
                prompts.append(made := prompt.render(scope, whole_values=layers.own_first))
                if not layers.dialect.is_certain and prompt.may_differ(made, variables):
                    self._require_alike(made, prompt, layers)
            except SuiteError as error:
                raise prompt.origin.blame(error, f" (for {layers.origin.place()})") from None
            if names.lacking:
                self._note_lacking(names.lacking, prompt, layers)
                names.lacking = ()
        return prompts or [Prompt()]

    def _note_lacking(self, names: Collection[str], prompt: WrittenPrompt, layers: Layers) -> None:
        self.usage.lacks(names, prompt.origin, layers.origin)

    def _require_alike(self, made: Prompt, prompt: WrittenPrompt, layers: Layers) -> None:
        if made.make:
            return
        try:
            other = prompt.render(self.document.scope, whole_values=not layers.own_first)
        except SuiteError:
            return
        if (other.chat, list(other.files)) != (made.chat, list(made.files)):
            layers.dialect.require_certain(
                "this prompt", "is sent as it is written", "is read for data, blocks and files"
            )

    def own_input(self, inputs: list[Any], files: Any) -> Prompt:
        try:
            messages = [each for part in inputs for each in as_messages(part)]
            prompt = build_prompt(messages, files or (), self.document.base_dir)
            if not prompt.text.strip() and not prompt.files:
                raise SuiteError("has no text, so there is nothing to ask the target")
        except SuiteError as error:
            raise error.under("input") from None
        return prompt


def _with_options(
    prompts: list[Prompt], options: dict[str, Any], before: str, after: str
) -> list[Prompt]:
    overrides = {key: options[key] for key in options if key in MODEL_OPTIONS}
    if not (before or after or overrides):
        return prompts
    return [_wrapped(prompt, before, after, overrides) for prompt in prompts]


async def _made_and_wrapped(
    make: Callable[[Case], Awaitable[Prompt]], before: str, after: str, case: Case
) -> Prompt:
    return _wrapped(await make(case), before, after, {})


def _wrapped(prompt: Prompt, before: str, after: str, overrides: dict[str, Any]) -> Prompt:
    make = prompt.make and partial(_made_and_wrapped, prompt.make, before, after)
    messages = prompt.messages
    if messages and isinstance(last := messages[-1].get("content"), str):
        messages = [*messages[:-1], {**messages[-1], "content": f"{before}{last}{after}"}]
    config = {**(prompt.config or {}), **overrides} or None
    return replace(
        prompt, text=f"{before}{prompt.text}{after}", messages=messages, config=config, make=make
    )
