"""Turns each test as written, with all that it inherits, into the core's `Test`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

from agentv_core import Context, Grader, SuiteError, Test, to_text
from agentv_plugins.loaders.suites.dialects.checks import CheckRewriter, without_overridden
from agentv_plugins.loaders.suites.dialects.inputs import expected_answer
from agentv_plugins.loaders.suites.dialects.layers import Layers
from agentv_plugins.loaders.suites.dialects.settings import RUNS_SERIALLY, repeats, timeout
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.indirect import is_indirect
from agentv_plugins.loaders.suites.prompts import WrittenPrompt
from agentv_plugins.loaders.suites.providers.assignment import Assignment
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.scope import SuiteScope
from agentv_plugins.loaders.suites.tests.history import HISTORY, Stored, asks_for_ties, source_of
from agentv_plugins.loaders.suites.tests.locations import WrittenList, WrittenTest
from agentv_plugins.loaders.suites.tests.rendering import Questions
from agentv_plugins.loaders.suites.tests.undefined_names import Usage
from agentv_plugins.loaders.suites.vocabulary import SCORING, number
from agentv_plugins.toolkit.data.filling import named_in
from agentv_plugins.toolkit.data.values import Printed

if TYPE_CHECKING:
    from agentv_plugins.loaders.suites.tests.following import Following
    from agentv_plugins.loaders.suites.tests.selection import Conditions
    from agentv_plugins.toolkit.workspaces.folders import FolderWorkspace

_BY_CRITERIA = [{"type": "llm-grader"}]
_MOST_SCOPES = 256


def _may_compare(check: Grader) -> bool:
    """Whether it may read the test's expected output, as any plugin's check may."""
    return (
        check.judged
        or check.runs_code
        or check.transform is not None
        or check.kind == "field-accuracy"
        or type(check).__module__.partition(".")[0] != __name__.partition(".")[0]
        or "expected_output" in str(check.templates)
    )


class Builder:
    questions_class: ClassVar[type[Questions]] = Questions

    def __init__(self, document: Document, assignment: Assignment) -> None:
        self.document, self.assignment = document, assignment
        self.usage = Usage()
        self.conditions: Conditions = {}
        self._embedder = document.options.overrides.get("embedder")
        self._questions = self.questions_class(document, self.usage)
        self._scopes: dict[object, SuiteScope] = {}
        self._whole = replace(document.scope, whole_values=True)
        self._transforms: dict[str, Callable[[Context], Any]] = {}
        self._workspaces: dict[str, FolderWorkspace] = {}
        self._workspace_key = "environment" if document.root.get("environment") else "workspace"
        self._workspace = document.root.get(self._workspace_key)
        self._prints_history = any(HISTORY in source_of(each) for each in document.prompts)

    @cached_property
    def _is_serial(self) -> bool:
        jobs = self.document.settings.get("max_concurrency")
        return jobs == 1 or bool(RUNS_SERIALLY.search(self.document.text))

    @cached_property
    def _following(self) -> Following:
        from agentv_plugins.loaders.suites.tests.following import Following

        return Following(self.document, self.assignment, self.usage)

    def build(self, layers: Layers, stored: Stored | None) -> Iterator[Test]:
        """One test for each combination of its vars, and for each target that needs its own.

        `stored` is what the tests before it store, and gains what this one does. It is `None`
        if the vars have those outputs already.
        """
        may_follow = bool(stored or self._prints_history)
        if layers.metadata or layers.options:
            may_follow = may_follow or asks_for_ties(layers)
        if stored:  # an inherited var of the same name only stands in until there is an output
            replaced = {name for name in stored if not layers.owns_var(name)}
            layers.vars = {name: each for name, each in layers.vars.items() if name not in replaced}
        for variables in self.document.variables.combinations(layers):
            written = self._questions.chosen(layers, variables)
            if (
                may_follow
                and stored is not None
                and (ties := self._following.ties(layers, written, stored))
            ):
                test = self._following.test(
                    partial(self._whole_test, layers, written), layers, variables, ties
                )
            else:
                test = self._whole_test(layers, written, variables)
            if test.criteria:
                self._warn_if_ungraded(test)
            if test.expected_output is not None and (
                "expected_output" not in variables
                or (layers.recorded and "expected_output" not in self.document.names_used)
            ):
                self._warn_if_uncompared(test)
            if layers.recorded.has_output:
                test.recorded = True
                yield test
            elif self.assignment.differs_by_target or test.targets:
                yield from self.assignment.spread(test, written)
            else:
                yield test

    def _whole_test(
        self, layers: Layers, written: Sequence[WrittenPrompt], variables: dict[str, Any]
    ) -> Test:
        self.usage.saw(variables)
        test = self._test(layers, variables)
        shown = variables
        if layers.options.get("disable_conversation_var") and not layers.owns_var(HISTORY):
            shown = {**variables, HISTORY: []}
        test.prompts = self._questions.rendered(layers, shown, written)
        if layers.options or layers.execution or layers.sets_up or self._workspace:
            self._apply_settings(test, layers)
        if layers.converses:
            test = self._conversation(test, layers, variables)
        elif not written and test.output is None and layers.get("input") is None:
            self._require_readers_of_vars(test)
        if layers.get(SCORING) and not self.document.scope.describe_only:
            from agentv_plugins.loaders.suites.tests.scoring import score_by_function

            score_by_function(test, layers, self.document)
        return test

    def _conversation(self, test: Test, layers: Layers, variables: dict[str, Any]) -> Test:
        from agentv_plugins.loaders.suites.tests.conversations import Conversations

        def checks_of(specs: Any, origin: Origin, expected: Any) -> list[Grader]:
            written = _BY_CRITERIA if specs is None and expected is not None else specs
            listed = [] if written is None else [(written, origin)]
            return self._checks(layers, listed, variables, expected)[0]

        providers = self.assignment.providers
        return Conversations(self._questions, providers, layers, variables, checks_of).read(test)

    def _warn_if_ungraded(self, test: Test) -> None:
        checks = (check for top in test.checks for check in top.walk())
        if not any(check.judged or check.runs_code for check in checks):
            self.document.warn(
                "'criteria' is not graded, because the test has other checks; "
                "to have it judged, add it to them as an llm-rubric"
            )

    def _warn_if_uncompared(self, test: Test) -> None:
        checks = (check for top in test.checks for check in top.walk())
        if (
            test.checks
            and not self.document.scope.describe_only
            and not any(map(_may_compare, checks))
        ):
            self.document.warn(
                "'expected_output' is read by no check; to compare with it, add "
                "{type: equals, value: '{{ expected_output }}'} or an llm-rubric"
            )

    def _expected_answer(self, written: Any) -> Any:
        return expected_answer(written, self.document.base_dir)

    def _check_defaults(self, layers: Layers) -> dict[str, Any]:
        return layers.check_defaults(bool(self.document.options.judge), self._embedder)

    def _require_readers_of_vars(self, test: Test) -> None:
        """With no prompt, a script or an HTTP body can take the vars. A model gets nothing."""
        for target in test.targets or self.assignment.targets:
            if target.cacheable:
                raise SuiteError(
                    f"there is nothing to ask {target.label}: "
                    "the test has no 'input', and the suite has no 'prompts'; add one of them"
                )

    def _names(
        self, layers: Layers, variables: dict[str, Any], origin: Origin, expected: Any = None
    ) -> dict[str, Any]:
        """What a template written at `origin` can print."""
        env = self.document.template_env if origin.reads_environment else {}
        names = {"vars": variables, "env": env, "metadata": layers.metadata or {}, **variables}
        return names if expected is None else {"expected_output": expected, **names}

    def _names_without_vars(
        self, layers: Layers, specs: Any, origin: Origin, expected: Any
    ) -> dict[str, Any] | None:
        """In the direct dialect, checks are then text, unless they print a part of the test."""
        is_shared = not layers.origin.holds(origin)
        if layers.metadata or expected is not None:
            parts = {"metadata": layers.metadata or None, "expected_output": expected}
            rewriter: Any = self._scope(layers, origin, None).rewrite_checks
            if printed := [n for n in rewriter.printed(specs) if parts.get(n) is not None]:
                if is_shared:
                    self.usage.filled(printed, origin)
                return self._names(layers, {}, origin, expected)
        if is_shared:
            self.usage.left_unfilled(specs, origin, layers.origin)
        return None

    def _rendered(self, key: str, layers: Layers, variables: dict[str, Any]) -> Any:
        """The test's `criteria` or `expected_output`. Graders read them, so no name may lack."""
        written = layers.get(key)
        is_text = layers.is_direct and not variables
        if is_text and not (layers.metadata and "metadata" in named_in(str(written))):
            return written
        origin = layers.holder(key).origin
        self._whole.variables = self._names(layers, variables, origin)
        with origin.blamed(key):
            return Printed.within(written, self._whole.render(written))

    def _test(self, layers: Layers, variables: dict[str, Any]) -> Test:
        document, get = self.document, layers.get
        if criteria := get("criteria"):
            criteria = self._rendered("criteria", layers, variables)
        if expected := get("expected_output"):
            expected = self._rendered("expected_output", layers, variables)
        if expected is None:
            expected = variables.get("expected_output")
        if isinstance(expected, (list, dict)):
            expected = self._expected_answer(expected)
        checks, lists = self._checks(layers, layers.checks, variables, expected)
        test = Test(
            id="" if get("id") is None else to_text(get("id")),
            description="" if get("description") is None else to_text(get("description")).strip(),
            vars=variables,
            checks=checks,
            locate=WrittenTest(layers.origin, lists),
            threshold=layers.threshold,
            metadata=layers.metadata,
            expected_output=expected,
            criteria=to_text(criteria).strip() if criteria else None,
            output=None if get("provider_output") == "" else get("provider_output"),
        )
        if not test.checks and (test.criteria or (layers.is_direct and expected is not None)):
            test.checks = self._scope(layers, document.origin, None).graders(_BY_CRITERIA)
        return test

    def _scope(
        self, layers: Layers, origin: Origin, variables: Mapping[str, Any] | None
    ) -> SuiteScope:
        """Tests that agree on how checks are read share a scope, and so share equal checks."""
        document, direct = self.document, layers.is_direct
        defaults = (layers.options or self._embedder or {}) and self._check_defaults(layers)
        key = (direct, origin.is_data, repr(defaults) if defaults else "")
        if (shared := self._scopes.get(key)) is None:
            if len(self._scopes) > _MOST_SCOPES:
                self._scopes.clear()
            shared = self._scopes[key] = replace(
                document.scope,
                rewrite_checks=CheckRewriter(
                    document.pointers,
                    direct,
                    defaults,
                    document.scope.refuse,
                    joins_sentences=not document.scope.describe_only,
                ),
                find_target=partial(self.assignment.providers.find, is_data=origin.is_data),
                built={},
                whole_values=direct,
            )
        shared.variables = variables
        return shared

    def _checks(
        self,
        layers: Layers,
        written: list[tuple[Any, Origin]],
        variables: dict[str, Any],
        expected: Any,
    ) -> tuple[list[Grader], tuple[WrittenList, ...]]:
        """The checks, and the lists that they may have to be looked for in."""
        checks: list[Grader] = []
        lists: tuple[WrittenList, ...] = ()
        left_out = 0
        has_names = bool(variables) or not layers.is_direct
        for all_specs, origin in written:
            self.document.notices.at, specs = origin, all_specs
            try:
                scope = self._scope(layers, origin, variables)
                rewriter: Any = scope.rewrite_checks
                built = scope.known(specs) if has_names else None
                if built is None:
                    if is_indirect(specs):
                        from agentv_plugins.loaders.suites.tests.selection import Selection

                        selection = Selection(
                            self.conditions, rewriter, variables, layers.metadata, expected
                        )
                        specs = selection.of(specs, origin)
                        left_out += selection.left_out
                    scope.variables = (
                        self._names(layers, variables, origin, expected)
                        if has_names
                        else self._names_without_vars(layers, specs, origin, expected)
                    )
                    built = scope.graders(specs)
                self.assignment.providers.withhold_files_of(specs)
                if origin.line is None or rewriter.has_included:  # a row's are on its own line
                    lists += ((specs, origin, built, rewriter),)
                if layers.own_first or not layers.dialect.is_certain:
                    kept = without_overridden(built, checks)
                    if len(kept) < len(built):
                        layers.dialect.require_certain(
                            "a shared check on a skill", "always runs", "gives way to a test's own"
                        )
                    built = kept
            except SuiteError as error:
                raise origin.blame(error, layers.note(origin, error)) from None
            checks += built
        self.document.notices.at = layers.origin
        if left_out and not any(check.weight for check in checks):  # these alone would pass
            return [], ()
        return checks, lists

    def _apply_settings(self, test: Test, layers: Layers) -> None:
        document, options = self.document, layers.options
        given = {**layers.execution, **options}
        test.repeat, share = repeats(given, document.warn)
        least = number(given, "min_pass_rate", 0.0, 1)
        test.min_pass_rate = share if least is None else least
        test.timeout = timeout(given)
        if options.get("run_serially") and not self._is_serial:
            raise SuiteError(
                "agentv does not support this in a file of tests; write it in the suite's "
                "`defaultTest`, or set `evaluateOptions.maxConcurrency` to 1",
                *("options", "run_serially"),
            )
        if source := options.get("transform"):
            if (key := str(source)) not in self._transforms:
                with layers.holder("options", "transform").origin.blamed("options"):
                    self._transforms[key] = document.scope.transform(source)
            test.transform = self._transforms[key]
        if "provider" in options:
            test.judge = self.assignment.judge_of(layers)
        test.targets = self.assignment.targets_of(layers)
        test.workspace = self._workspace_of(layers)

    def _workspace_of(self, layers: Layers) -> FolderWorkspace | None:
        key = "environment" if layers.get("environment") else "workspace"
        if not (own := layers.get(key)) and not self._workspace:
            return None
        if (name := str(own)) not in self._workspaces:
            from agentv_plugins.loaders.suites.dialects.workspaces import read_workspace

            shared = self._workspace, self.document.origin.at(self._workspace_key)
            written = [shared, (own, layers.holder(key).origin.at(key))]
            self._workspaces[name] = read_workspace(written, self.document.scope)
        return self._workspaces[name]
