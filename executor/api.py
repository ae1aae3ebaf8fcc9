"""`Executor`, which wires a policy, a workspace, a sandbox and a transcript into one run."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from executor import host, identity, progress
from executor.approval import Approver, approve_at_terminal, ask_at_terminal, has_terminal
from executor.basics import load_basics
from executor.checkpoints.prune import KEEP_DAYS, is_due, prune
from executor.environment import prepare_environment
from executor.errors import ExecutorError, Terminated, WorkspaceError
from executor.locations import config_file, default_policy, full_path
from executor.network.gateway import ConnectionLog, Gateway
from executor.policy import Policy, load_policy
from executor.result import Result
from executor.sandbox.engine import connect, engine_errors, engine_sockets
from executor.sandbox.live import LiveOutput
from executor.secrets import Secrets
from executor.session.background import repeating
from executor.session.catalog import Catalog
from executor.session.door import Door
from executor.session.sandboxes import Sandboxes
from executor.text import path_text
from executor.tools.call import Call, Oversight
from executor.tools.operator.process import ToolProcess
from executor.tools.paths import SeenFiles
from executor.transcript.events import Event, RunEnded, RunStarted
from executor.transcript.writer import Transcript
from executor.version import __version__
from executor.workspace import Workspace, slots

if TYPE_CHECKING:
    from docker import APIClient

    from executor.agent import RunResult
    from executor.agent.loop import Agent
    from executor.sandbox.types import Blueprint
    from executor.settings import Settings
    from executor.terraform.memory import Memory

StrPath = str | os.PathLike[str]


class Executor:
    """One run. Use it in a `with` block, which starts the container and removes it.

    `approve` answers what the policy asks and `ask` answers the `ask_user` tool. Left out, the terminal does,
    and with no terminal the answer is no. `on_event` sees each event once it is in the transcript,
    and `on_output` a command's output as it comes, and an apply's progress unless `on_progress` takes that.
    With `hold`, changes wait for `executor apply`.
    """

    def __init__(
        self,
        workspace: StrPath = ".",
        policy: StrPath | Policy | None = None,
        approve: Approver | None = None,
        *,
        ask: Callable[[str], str] | None = None,
        model: str | None = None,
        state_dir: StrPath | None = None,
        settings: Settings | None = None,
        on_event: Callable[[Event], None] | None = None,
        on_output: Callable[[str], None] | None = None,
        on_progress: Callable[[str], None] | None = None,
        resumes: str | None = None,
        hold: bool = False,
    ) -> None:
        self._settings, self._model = settings, model
        self._basics = settings.basics() if settings else load_basics(state_dir)
        self.root = full_path(workspace)
        if not self.root.is_dir():
            raise WorkspaceError(f"The workspace {workspace} is not a folder. Create it, or name another.")
        self.policy = (
            policy
            if isinstance(policy, Policy)
            else load_policy(policy or default_policy(self.root, self._basics))
        )
        self._approve = approve or (approve_at_terminal if has_terminal() else None)
        self._ask = ask or (ask_at_terminal if has_terminal() else None)
        self._on_event, self._on_output = on_event, on_output
        self._on_progress = on_progress or on_output
        self._resumes = resumes
        self.hold = hold
        self._cleanup: ExitStack | None = None
        self._agent: Agent | None = None

    @cached_property
    def settings(self) -> Settings:
        from executor.settings import load_settings

        return self._settings or load_settings(model=self._model, state_dir=self._basics.state_dir)

    @property
    def warnings(self) -> list[str]:
        """Where this run has less protection or freedom than its policy says."""
        limits = self._sandboxes.bring_in("bash")[0].running().limits
        missing = ", ".join(name for name, limit in limits.items() if limit is None)
        unlimited = [f"This engine enforces no limit on {missing}. See `executor doctor`."] if missing else []
        return [*unlimited, *self._workspace.warnings, *self._sandboxes.ports.warnings, *self._notices]

    def call(self, tool: str, /, **arguments: Any) -> Result:
        """Make one tool call. A refused or failed call is a result, not an exception."""
        self._require_open()
        result = self.door.call(tool, arguments)
        if result.interrupted:
            raise KeyboardInterrupt
        return result

    def run(self, task: str, check: str | None = None) -> RunResult:
        """Have the model do a task. A later task goes on with the same conversation.

        `check` is a command that has to pass; changes are held until it does.
        """
        from executor.agent import open_agent

        cleanup = self._require_open()
        self._agent = self._agent or cleanup.enter_context(open_agent(self.door, self.settings))
        return self._agent.run(task, check)

    def __enter__(self) -> Executor:
        if self._cleanup:
            raise ExecutorError("This Executor is already open. Make another for a second run.")
        with ExitStack() as cleanup:
            try:
                self._open(cleanup)
            finally:
                progress.clear()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        cleanup, self._cleanup, self._agent = self._cleanup, None, None
        if cleanup:
            cleanup.__exit__(*failure)

    def _require_open(self) -> ExitStack:
        if not self._cleanup:
            raise ExecutorError("This Executor is not open. Use it as `with Executor(...) as ex:`.")
        return self._cleanup

    def _open(self, cleanup: ExitStack) -> None:
        policy, state_dir = self.policy, self._basics.state_dir
        client = cleanup.enter_context(connect())
        self._check_what_is_shared(client)
        self._secrets = Secrets(policy.secrets, self._in_reach)
        self._open_transcript(cleanup)
        cleanup.enter_context(host.no_imports_from(self.root))

        record = self._record if self._on_event else self._transcript.record
        oversight = Oversight(policy, self._secrets, record, self._approve, progress=self._on_progress)
        if self._on_output:
            oversight.live = partial(LiveOutput, self._secrets, self._on_output, 1 << 62)
        connections, seen = ConnectionLog(record, self._secrets.mask), SeenFiles()
        terraform = cache(lambda: self._terraform_memory(client, environment.blueprint, connections))
        equipment: dict[str, Callable[[], object]] = {
            "seen files": lambda: seen,
            "hidden paths": lambda: self._workspace.source.hidden,
            "tool process": cache(ToolProcess),
            "terraform memory": terraform,
        }
        if self._ask:
            equipment["person"] = lambda: self._ask
        catalog = Catalog(policy, equipment)
        with engine_errors("prepare the sandbox"):
            environment = prepare_environment(client, policy, self.root, state_dir, self.run_id)
        cleanup.callback(self._prune_daily, client)
        self._notices = self._rescue_terraform_state()

        tools = [Path(policy.tools.file)] if policy.tools.file else []
        rego = [Path(path) for layer in policy.layers for path in layer.terraform.rego]
        read_only = [*policy.source_files, *tools, *rego, *host.own_code_in(self.root)]
        self._workspace = workspace = Workspace(
            self.root,
            state_dir,
            self.run_id,
            policy.files,
            self._secrets,
            read_only,
            environment.shadowed,
            self.hold,
        )
        cleanup.callback(workspace.close)
        if self._resumes:
            workspace.take_over(self._resumes)
        dependencies = None
        if policy.environment.setup.run:
            from executor.environment.dependencies import Dependencies

            workspace.scan()
            dependencies = Dependencies(client, environment, workspace, self._secrets, connections)
            self._notices += dependencies.start(Call(oversight, 0, "setup", None).approved_once)
        self._sandboxes = Sandboxes(
            client,
            environment,
            workspace,
            oversight,
            partial(Gateway, policy, connections),
            dependencies,
            {"terraform": lambda blueprint, env: terraform().start_container(blueprint, env)},
        )
        cleanup.callback(self._sandboxes.close)
        workspace.scan()
        self.door = Door(self.run_id, oversight, catalog, self._sandboxes, workspace, connections, seen)
        cleanup.callback(self.door.close)
        if policy.environment.ports:
            cleanup.enter_context(repeating(self.door.keep_in_step))

    def _terraform_memory(
        self, client: APIClient, blueprint: Blueprint, connections: ConnectionLog
    ) -> Memory:
        from executor.terraform.helpers import Helpers
        from executor.terraform.memory import Memory

        helpers = Helpers(client, blueprint, self.policy, connections, self.root)
        copy = self._sandboxes.copy("terraform")
        return Memory(self._workspace, copy, helpers, self.transcript_path, self._resumes)

    def _rescue_terraform_state(self) -> list[str]:
        if not any(self._basics.state_dir.glob(f"copies/*/{slots.UNSAVED_STATE}")):
            return []
        from executor.terraform.custody import bring_all_home

        return bring_all_home(self._basics.state_dir)

    def _prune_daily(self, client: APIClient) -> None:
        with suppress(OSError):
            if is_due(self._basics.state_dir):
                prune(self._basics.state_dir, KEEP_DAYS)
                slots.prune_copies(client, self._basics.state_dir, slots.KEEP_DAYS)

    def _check_what_is_shared(self, client: APIClient) -> None:
        private = {
            "the state folder": self._basics.state_dir,
            "the cache folder": self._basics.cache_dir,
            "the folder of executor's settings": config_file().parent,
        }
        for folder in self._shared():
            host.refuse_to_share(folder, private, engine_sockets(client))

    def _shared(self) -> list[Path]:
        return [self.root, *(Path(mount.source).resolve() for mount in self.policy.environment.mounts)]

    def _in_reach(self, path: Path) -> bool:
        if path.is_relative_to(self.root):
            return self.policy.files.access(path.relative_to(self.root).as_posix()) != "hidden"
        return any(path.is_relative_to(folder) for folder in self._shared())

    def _open_transcript(self, cleanup: ExitStack) -> None:
        self._transcript = Transcript(self._basics.state_dir)
        self.run_id, self.transcript_path = self._transcript.run_id, self._transcript.path
        cleanup.callback(self._transcript.close)
        policy = self.policy
        self._record(
            RunStarted(
                run_id=self.run_id,
                executor_version=__version__,
                workspace=path_text(str(self.root)),
                policy_name=policy.name,
                policy_source=policy.source,
                policy=policy.resolved,
                policy_hash=policy.hash,
                guards_off=policy.guards_off,
                resumes=self._resumes,
                hold=self.hold,
                user=identity.user(),
                machine=identity.machine(),
            )
        )
        cleanup.push(self._record_end)

    def _record(self, event: Event) -> None:
        self._transcript.record(event)
        if self._on_event:
            self._on_event(event)

    def _record_end(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, KeyboardInterrupt | Terminated):
            self._record(RunEnded("interrupted"))
        elif isinstance(error, Exception):
            self._record(RunEnded("failed", self._secrets.mask(path_text(str(error)))))
        else:
            self._record(RunEnded("closed"))
