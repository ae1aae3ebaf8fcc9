"""One folder of Terraform files during one call: checked, initialized when needed, and run."""

import hashlib
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Literal

from msgspec import Struct, field, structs

from executor.policy.decision import Decision, strictest
from executor.policy.files import is_state
from executor.policy.terraform.rules import Engine
from executor.tools.call import Call
from executor.tools.run import Run
from executor.tools.terraform import installation
from executor.tools.terraform.command_line import INITIALIZING, VARIABLES, CommandLine
from executor.tools.terraform.container import HOME, PRIVATE, STEP, Container
from executor.tools.terraform.gate import ENGINES, Judge
from executor.tools.terraform.output import Output, Stopped, failure
from executor.tools.terraform.screening import Screening, read_root, shown
from executor.tools.terraform.state import StatePlace, StatePlaceError, find_state
from executor.transcript.events import Blocked

_SHOWN_REASONS = 8
_EVALUATING = ("plan", "apply", "destroy", "refresh", "import", "test")


class Choices(Struct):
    """What Terraform would remember in `.terraform`. The controller does, as containers come and go."""

    workspace: str = "default"
    backend_config: list[str] = field(default_factory=list)


def _choices(run: Run) -> dict[str, Choices]:
    return {}


class Project:
    state: StatePlace

    def __init__(self, call: Call, line: CommandLine) -> None:
        self.call = call
        self.line = line
        self.container = Container(call)
        folder = self.container.resolve(line.folder)
        if folder is None:
            self.require([Decision("deny", line.folder, "Terraform works only inside /workspace.")])
        self.folder: str = folder or ""
        self.root = read_root(self.container, self.folder)
        self.choices = call.run.service(_choices).setdefault(self.folder, Choices())
        self.workspace = line.workspace or self.choices.workspace
        self._users_lock = installation.users_lock(self.container, self.folder)
        self.engine: Engine = line.engine or installation.choose_engine(
            call.policy, self.root, self._users_lock
        )
        self.data = f"{PRIVATE}/{self.engine}-{hashlib.sha256(self.folder.encode()).hexdigest()[:12]}"
        self._lock = b""
        self._runs_programs = False
        # Only `test` gets to load the tests folder.
        self.tests = [] if line.command == "test" else ["-test-directory=."]
        # OpenTofu needs variables wherever it reads its backend or encryption settings.
        self.variables = line.words(VARIABLES) if self.engine == "tofu" else []

    def run(
        self,
        *words: str,
        writable: Sequence[str] = (),
        helper: Literal["git", "diff"] | None = None,
        given: bytes | None = None,
        accept: Sequence[int] | None = (0,),
    ) -> Output:
        """One process. `given` becomes the file `plan`. An exit code not in `accept` stops the call."""
        container, installing = self.container, words[0] == "init"
        container.empty(STEP, HOME)
        container.write(f"{STEP}/settings.tfrc", installation.settings(container, self.call))
        container.write(f"{self.data}/environment", self.workspace.encode())
        if given is not None:
            container.write(f"{STEP}/plan", given)
        env = {
            **self.line.variables,
            **installation.QUIET,
            "HOME": HOME,
            "TMPDIR": HOME,
            "TF_DATA_DIR": self.data,
            "TF_CLI_CONFIG_FILE": f"{STEP}/settings.tfrc",
        }
        judge = Judge(self.call.policy, f"{self.data}/providers", helper, self._runs_programs)
        needs_lock = installing or bool(self._lock)
        with container.lent_lock(self.folder, self._lock) if needs_lock else nullcontext():
            output = container.run([f"{ENGINES}/{self.engine}", *words], self.folder, env, writable, judge)
            if installing:
                self._use_lock(container.read(f"{self.folder}/{installation.LOCK_FILE}") or b"")
        if accept and output.exit_code not in accept:
            raise Stopped(output)
        return output

    def require(self, decisions: Iterable[Decision]) -> None:
        """Go on only if none of these is a refusal, and a person approves those that ask."""
        decisions = list(dict.fromkeys(decisions))
        for decision in decisions:
            if decision.verdict == "deny":
                subject, reason = self.call.mask(decision.subject), self.call.mask(decision.reason)
                self.call.record(Blocked(self.call.number, "terraform", subject, reason, decision.rule))
                self.call.note_denied(f"{subject}: {reason}")
        self.call.require(combined(decisions), "\n".join(decision.subject for decision in decisions))

    def prepare(self, backend: bool = True) -> Output:
        """Check all that Terraform would load, and initialize if need be. Returns init's output."""
        line, container = self.line, self.container
        if not self.root.files and line.command != "destroy":
            raise failure(
                f"There are no Terraform files in {shown(self.folder)}. Name the folder that has them."
            )
        explicit = line.command == "init"
        backend_config = line.values("backend-config") or self.choices.backend_config
        screening = Screening(container, self.call.policy, self.engine, self.workspace)
        tests = (
            container.resolve(f"{self.folder}/tests")
            if "tests" in self.root.names and not self.tests
            else None
        )
        found = screening.check_workspace(self.root, tests)
        for name in (
            *line.values("var-file"),
            *(text for text in backend_config if text and "=" not in text),
        ):
            found += screening.check_readable(posixpath.join(self.folder, name))
        self._require_sources(found, screening)
        self._find_state(screening, backend_config)

        modules = screening.modules.values()
        calls_modules = any(module.calls for module in modules)
        needs = [(sorted({use.name for use in m.uses}), m.calls, m.installation) for m in modules]
        wanted = hashlib.sha256(repr((needs, self._users_lock, backend_config, self.tests)).encode()).digest()
        marks = [wanted + b"backend"] if backend else [wanted, wanted + b"backend"]
        ready = container.read(f"{self.data}/ready") in marks and not explicit and line.command != "get"
        fetched = Output()
        if not ready:
            container.write(f"{self.data}/ready", b"")
            container.empty(f"{self.data}/modules")
            if calls_modules:
                words = ("get", "-no-color", *self.tests, *self.variables)
                fetched = self.run(*words, writable=[self.data], helper="git")
        if calls_modules:
            self._require_sources(screening.check_installed(self.folder, f"{self.data}/modules"), screening)
        self._runs_programs = any(module.runs_programs for module in modules)
        if ready:
            self._use_lock(container.read(f"{self.data}/lock") or b"")
            return fetched
        output = self._initialize(backend, backend_config)
        container.write(f"{self.data}/ready", marks[0])
        return structs.replace(output, stdout=fetched.stdout + output.stdout)

    def selected_workspace(self) -> str:
        return (self.container.read(f"{self.data}/environment") or b"").decode().strip() or "default"

    def _initialize(self, backend: bool, backend_config: list[str]) -> Output:
        # Versions that an earlier init chose stay chosen, unless the user's lock file has changed.
        unchanged = self.container.read(f"{self.data}/users-lock") == self._users_lock
        self._use_lock((unchanged and self.container.read(f"{self.data}/lock")) or self._users_lock)
        own = self.line.words(set(INITIALIZING) - {"backend", "backend-config="}) * (
            self.line.command == "init"
        )
        output = self.run(
            *("init", "-input=false", "-no-color", "-get=false", f"-backend={str(backend).lower()}"),
            *(f"-backend-config={text}" for text in backend_config if backend),
            *self.tests,
            *self.variables,
            *own,
            writable=[self.data],
        )
        self.container.write(f"{self.data}/lock", self._lock)
        self.container.write(f"{self.data}/users-lock", self._users_lock)
        self.choices.backend_config = backend_config
        self.workspace = self.selected_workspace()
        return output

    def _use_lock(self, lock: bytes) -> None:
        self._lock = installation.without_hashes(lock, installation.mirrored(self.container, self.call))

    def _require_sources(self, found: list[Decision], screening: Screening) -> None:
        if self.line.command not in _EVALUATING:
            found = [decision for decision in found if decision.verdict == "deny"]
        faults = [path for module in screening.modules.values() for path in module.faults]
        if faults and faults[0].endswith((".tf", f".{self.engine}")):
            # Terraform words a syntax error better, and `fmt` loads nothing.
            path = posixpath.join("/workspace", faults[0])
            advice = self.run("fmt", "-no-color", "-write=false", "-list=false", path, accept=None).stderr
            found = [
                structs.replace(each, reason=f"{each.reason}\n{advice}".strip())
                if each.subject == faults[0]
                else each
                for each in found
            ]
        self.require(found)

    def _find_state(self, screening: Screening, backend_config: list[str]) -> None:
        root = screening.modules[self.folder]
        try:
            self.state = find_state(self.container, self.call.policy, self.folder, root, backend_config)
        except StatePlaceError as error:
            self.require([error.decision])
        reads = (change for module in screening.modules.values() for change, _ in module.reads)
        reads_others = any(change.type == "terraform_remote_state" for change in reads)
        self.call.claim_state(self.state.owns, is_state if reads_others else self.state.owns)


def combined(decisions: Sequence[Decision]) -> Decision:
    """The strictest verdict, with a reason that names everything behind it."""
    worst = strictest(decisions, Decision("allow", "terraform"))
    lines = [f"{each.subject}: {each.reason}" for each in decisions if each.verdict == worst.verdict]
    more = [f"... and {len(lines) - _SHOWN_REASONS} more."] * (len(lines) > _SHOWN_REASONS)
    return structs.replace(worst, reason="\n".join([*lines[:_SHOWN_REASONS], *more]))
