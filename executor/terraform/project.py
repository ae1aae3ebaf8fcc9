"""One folder of Terraform files during one call: checked, initialized when needed, and run."""

import hashlib
import os
import posixpath
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import structs

from executor.paths import WORKSPACE
from executor.policy.decision import Decision
from executor.policy.files import is_state
from executor.policy.section import SecretSource
from executor.policy.terraform.configuration import Surroundings
from executor.policy.terraform.roots import Site, root_for
from executor.policy.terraform.rules import Engine
from executor.policy.terraform.verdicts import SiteJudge
from executor.terraform.backend import Backend, initialized_backend, read_backend
from executor.terraform.command_line import INITIALIZING, VARIABLES, CommandLine
from executor.terraform.container import HOME, PLAN_FILE, PRIVATE, STEP, TerraformContainer
from executor.terraform.custody import UnsavedState, host_lock, in_custody
from executor.terraform.gate import ENGINES, StepJudge
from executor.terraform.installation import Providers, choose_engine
from executor.terraform.memory import LOCK_FILE, Memory
from executor.terraform.output import Output, Stopped, failure
from executor.terraform.refusals import refuse, require
from executor.terraform.screening import Screening, no_configuration, read_root, shown
from executor.terraform.state import ERRORED, StatePlace, find_state, keep_copy
from executor.tools.call import Call

_READING_DATA = ("plan", "apply", "destroy", "refresh", "import", "test")
_INSTALLING = ("init", "get", "workspace")
_UNATTENDED = {
    "TF_IN_AUTOMATION": "1",
    "TF_INPUT": "0",
    "CHECKPOINT_DISABLE": "1",
    "GIT_TERMINAL_PROMPT": "0",
}


class Project:
    state: StatePlace
    site: Site
    judge: SiteJudge
    surroundings: Surroundings
    _claim: tuple[Callable[[str], bool], Callable[[str], bool]]
    """These are known after `prepare`."""

    def __init__(self, call: Call, memory: Memory, line: CommandLine) -> None:
        self.call, self.memory, self.line = call, memory, line
        self.container = container = TerraformContainer(call)
        self.folder: str = container.resolve(line.folder) or refuse(
            call, line.folder, "Terraform works only inside /workspace."
        )
        self.root = read_root(container, self.folder)
        self.choices = memory.choices[self.folder]
        self.workspace = line.workspace or self.choices.workspace
        self._providers = Providers(container, call.policy, memory)
        self._users_lock = container.read_in_workspace(f"{self.folder}/{LOCK_FILE}")
        self._lock = b""
        self._runs_programs = False
        self.engine: Engine = line.engine or choose_engine(call.policy, self.root, self._users_lock)
        self.data = f"{PRIVATE}/{self.engine}-{hashlib.sha256(self.folder.encode()).hexdigest()[:12]}"
        # Only `test` gets to load the tests folder.
        self.tests = [] if line.command == "test" else ["-test-directory=."]
        self._layers = [layer.terraform for layer in call.policy.layers]
        self.own_secrets: list[SecretSource] = []

    @property
    def variables(self) -> list[str]:
        """OpenTofu needs them wherever it reads its backend or encryption settings."""
        return self.line.words(VARIABLES) if self.engine == "tofu" else []

    def run(
        self,
        *words: str,
        plan: bytes | None = None,
        may_fail: bool = False,
        applying: list[str] | None = None,
    ) -> Output:
        """One Terraform process. Unless it `may_fail`, its failure stops the call."""
        container, installing = self.container, words[0] == "init"
        container.empty(STEP, HOME)
        container.write(f"{STEP}/settings.tfrc", self._providers.settings())
        container.write(f"{self.data}/environment", self.workspace.encode())
        if plan:
            container.write(PLAN_FILE, plan)
        env = {"HOME": HOME, "TMPDIR": HOME, "TF_DATA_DIR": self.data}
        env["TF_CLI_CONFIG_FILE"] = f"{STEP}/settings.tfrc"
        # A script's variables give way to the operator's.
        env = {**self.line.variables, **self._operators_variables(), **env}
        judge = StepJudge(self.call.policy, words[0], self._runs_programs)
        writable = [self.data] if words[0] in _INSTALLING else [STEP] if words[0] == "plan" else []
        lock, writable_lock = f"{self.folder}/{LOCK_FILE}", True
        if installing or self._lock:
            # Terraform reads its lock file only from the working folder. The next call gets the user's again.
            writable_lock = container.replace(lock, self._lock)
            self.memory.copy.put_back([shown(lock)])
        argv = [
            f"{ENGINES}/{self.engine}",
            *words,
            *["-lockfile=readonly"] * (installing and not writable_lock),
        ]
        output = container.run(argv, self.folder, env, writable, judge, applying)
        if installing:
            self._lock = self._providers.unhashed(container.read_in_workspace(lock))
        if "Error acquiring the state lock" in output.stderr:
            output.note += f" If no other Terraform is running, the user can run `{self.recovery}`."
        if output.exit_code and not may_fail:
            raise Stopped(output)
        return output

    def prepare(self, backend: bool = True) -> Output:
        """Check all that Terraform would load, and initialize if need be. Returns init's output."""
        line, container = self.line, self.container
        if not self.root.files and "terraform.tfstate" not in self.root.names:
            raise no_configuration(container, self.folder)
        pins = [
            pin
            for rules in self._layers
            if (pin := root_for(rules.roots, shown(self.folder), self.workspace))
        ]
        self.line = line.with_var_files(name for pin in pins for name in pin.var_files)
        remembered = [] if line.switch("reconfigure") else self.choices.backend_config
        flags = line.values("backend-config") or remembered
        screening = self._screen(flags)
        chosen = read_backend(container, self.call, self.folder, screening.modules[self.folder], flags, pins)
        self._claim_state(screening, chosen)
        if line.switch("migrate-state") or line.switch("force-copy"):
            self._require_for_migration()
        backend = backend or not self.state.settings
        if backend:
            self.own_secrets = [secret for pin in pins for secret in pin.secrets]
        output = self._install(screening, backend, chosen.flags)
        if backend:
            self.choices.backend_config = flags
            if (real := initialized_backend(container, self.data)).type != "local":
                self._locate(real)
        self._require_sources(screening.check_reads(self.judge))
        self.surroundings = screening.surroundings(self._operators_variables())
        return output

    @property
    def recovery(self) -> str:
        named = ["--terraform-workspace", self.workspace] * (self.workspace != "default")
        return shlex.join(["executor", "recover", "--dir", shown(self.folder), *named])

    def judge_at(self, site: Site) -> SiteJudge:
        """Refuses a site that the pins rule out."""
        judge = SiteJudge(self._layers, site)
        require(self.call, [judge.state()])
        return judge

    def selected_workspace(self) -> str:
        return (self.container.read(f"{self.data}/environment") or b"").decode().strip() or "default"

    def back_up_state(self, workspace: str) -> None:
        """Keep a copy outside the workspace, before anything changes the state."""
        if self.state.remote:
            selected, self.workspace = self.workspace, workspace
            pulled = self.run("state", "pull", *self.variables, may_fail=True)
            if pulled.exit_code:
                raise failure(f"Nothing was changed, as the state cannot be copied first.\n{pulled.stderr}")
            state, self.workspace = pulled.stdout.encode(), selected
        else:
            state = self.container.read_in_workspace(self.state.file(workspace))
        if state.strip():
            keep_copy(
                state,
                self.memory.state_dir
                / "terraform"
                / self.memory.run_id
                / f"before-call-{self.call.number}.tfstate",
            )

    @contextmanager
    def changing_state(self) -> Iterator[None]:
        """Around a step that may write state, which must then reach the host whatever happens."""
        memory, container, copy = self.memory, self.call.container, self.memory.copy
        paths = [
            shown(f"{self.folder}/{ERRORED}"),
            *[shown(self.state.file(self.workspace))] * (not self.state.remote),
        ]
        root, image = os.fsencode(memory.workspace.root), container.settings["Image"]
        unsaved = UnsavedState(
            root, memory.run_id, self.call.number, copy.slot.volume, image, container.id, paths
        )
        with host_lock(memory.workspace.source.tree, paths[1:]) as locks:
            memory.grant_state(*self._claim)
            with in_custody(copy.slot, unsaved, locks) as note:
                try:
                    yield
                finally:
                    self.call.collect()
                    if copy.is_attached and copy.unsettled.keys().isdisjoint(paths):
                        note.unlink()

    def _operators_variables(self) -> dict[str, str]:
        secrets = self.call.secrets
        given = {**secrets.env_for("terraform"), **secrets.env_of(self.own_secrets)}
        return {**self._layers[0].environment, **given, **_UNATTENDED}

    def _locate(self, backend: Backend) -> None:
        self.site = backend.site(shown(self.folder), self.workspace)
        if backend.type == "local":
            self.site = structs.replace(self.site, settings=self.state.unusual_places())
        self.judge = self.judge_at(self.site)

    def _require_for_migration(self) -> None:
        """It copies the state that the folder has used over another, whose rules may be looser."""
        source = initialized_backend(self.container, self.data).site(self.site.dir, self.workspace)
        judges = [self.judge, SiteJudge(self._layers, source)]
        actions = ("forget", "import", "delete")
        require(
            self.call, [judge.unplanned("init -migrate-state", each) for judge in judges for each in actions]
        )

    def _screen(self, backend_config: list[str]) -> Screening:
        screening = Screening(self.container, self.call.policy, self.engine)
        found = screening.check_workspace(self.root, with_tests=not self.tests)
        for name in (*self.line.values("var-file"), *(text for text in backend_config if "=" not in text)):
            found += screening.check_readable(posixpath.join(self.folder, name))
        faults = [path for module in screening.modules.values() for path in module.faults]
        if faults and faults[0].endswith((".tf", f".{self.engine}")):
            # Terraform words a syntax error better, and `fmt` loads nothing.
            words = ("fmt", "-no-color", "-write=false", "-list=false", f"{WORKSPACE}/{faults[0]}")
            if advice := self.run(*words, may_fail=True).stderr.strip():
                refusal = Decision("deny", faults[0], f"It cannot be checked until this is fixed.\n{advice}")
                found = [refusal if each.subject == faults[0] else each for each in found]
        self._require_sources(found)
        return screening

    def _claim_state(self, screening: Screening, backend: Backend) -> None:
        root = screening.modules[self.folder]
        self.state = state = find_state(self.container, self.call, self.folder, root, backend)
        self._locate(backend)
        # Another configuration's state stays out, unless the policy has let this one read remote state.
        types = {read.type for module in screening.modules.values() for read, _ in module.reads}
        readable = is_state if "terraform_remote_state" in types else state.holds
        if self.line.command.startswith(_INSTALLING):
            self._claim = state.holds, readable
        else:
            self._claim = (lambda path: state.belongs(path, self.workspace)), readable
        self.memory.grant_state(*self._claim)

    def _install(self, screening: Screening, backend: bool, flags: list[str]) -> Output:
        """Modules, then providers and the backend, unless all is as it was the last time."""
        container, modules = self.container, screening.modules.values()
        self._require_sources([each for each in screening.check_reads(self.judge) if each.verdict == "deny"])
        needs = [(sorted({use.name for use in each.uses}), each.calls, each.installation) for each in modules]
        wanted = hashlib.sha256(repr((needs, self._users_lock, self.state, self.tests)).encode()).digest()
        enough = [wanted + b"backend"] if backend else [wanted, wanted + b"backend"]
        ready = self.line.command not in ("init", "get") and container.read(f"{self.data}/ready") in enough
        fetched = Output()
        if not ready:
            container.write(f"{self.data}/ready", b"")
            container.empty(f"{self.data}/modules")
        if any(module.calls for module in modules):
            fetched = fetched if ready else self.run("get", "-no-color", *self.tests, *self.variables)
            self._require_sources(screening.check_installed(self.folder, f"{self.data}/modules"))
        self._runs_programs = any(module.runs_programs for module in modules)
        if ready:
            self._lock = container.read(f"{self.data}/lock") or b""
            return fetched
        output = self._initialize(backend, flags)
        container.write(f"{self.data}/ready", enough[0])
        return structs.replace(output, stdout=fetched.stdout + output.stdout)

    def _initialize(self, backend: bool, flags: list[str]) -> Output:
        container, given = self.container, self.line.words(INITIALIZING) * (self.line.command == "init")
        # Versions that an earlier init chose stay chosen, unless the user's lock file has changed.
        unchanged = container.read(f"{self.data}/users-lock") == self._users_lock
        lock = (container.read(f"{self.data}/lock") if unchanged else None) or self._users_lock

        def init() -> Output:
            self._lock = self._providers.unhashed(lock)
            return self.run(
                *("init", "-input=false", "-no-color", "-get=false", f"-backend={str(backend).lower()}"),
                *(f"-backend-config={text}" for text in flags if backend),
                *(*self.tests, *self.variables, *given),
                may_fail=True,
            )

        output, upgrade = init(), self.line.switch("upgrade")
        # Terraform looks for the configuration's providers first, and only then for the state's.
        for _ in range(2):
            if self._providers.fetch_missing(self.engine, output, lock, upgrade, self._operators_variables()):
                output, upgrade = init(), False
        if output.exit_code:
            advice = self._providers.advice() if "provider" in output.stderr else ""
            raise Stopped(structs.replace(output, summary="", note=f"{output.note} {advice}"))
        self._providers.verify(self._users_lock, self._lock)
        container.write(f"{self.data}/lock", self._lock)
        container.write(f"{self.data}/users-lock", self._users_lock)
        self.workspace = self.selected_workspace()
        return output

    def _require_sources(self, found: list[Decision]) -> None:
        """Nobody is asked about a data source for a command that will not read it."""
        reads = self.line.command in _READING_DATA
        require(self.call, [each for each in dict.fromkeys(found) if reads or each.verdict == "deny"])
