"""Keeps the set-up step's result in step with the project's manifests, and asks before an agent's
are used."""

from collections.abc import Callable, Collection
from pathlib import Path

from docker import APIClient

from executor.checkpoints.diff import file_patch
from executor.checkpoints.entry import Change, Entry
from executor.environment import PreparedEnvironment
from executor.environment.cache import SetupCache, SetupResult
from executor.environment.indexes import package_index
from executor.environment.inputs import Inputs
from executor.environment.setup import SetupStep, setup_commands
from executor.errors import SetupError
from executor.network.gateway import ConnectionLog
from executor.policy.decision import Decision
from executor.secrets import Secrets
from executor.transcript.events import CallFinished, CallRequested
from executor.workspace import Workspace

Approve = Callable[[Decision, str], bool]

_SHOWN_CHARACTERS = 6000
_NOT_APPROVED = "An agent has changed what the set-up step would run, and that was not approved"


class Dependencies:
    def __init__(
        self,
        client: APIClient,
        environment: PreparedEnvironment,
        workspace: Workspace,
        secrets: Secrets,
        log: ConnectionLog,
    ) -> None:
        self._client, self._environment, self._workspace = client, environment, workspace
        self._secrets, self._log, self._policy = secrets, log, environment.policy
        wanted, blueprint = self._policy.environment, environment.blueprint
        self._inputs = Inputs(wanted.setup, workspace.source)
        self._indexes = [package_index(manager) for manager in dict.fromkeys(wanted.setup.indexes)]
        credentials = [each for index in self._indexes for each in index.credentials]
        for credential in credentials:
            secrets.add(credential, "index")
        given = [secret for secret in self._policy.secrets if "setup" in secret.to]
        self._has_secrets = bool(credentials or given)
        # The top layer is the runner, whose upgrade is no reason to install everything again.
        system = client.inspect_image(blueprint.image)["RootFS"]["Layers"][:-1]  # type: ignore[no-untyped-call]
        reach = [rule.host for rule in wanted.setup.network], [index.hosts for index in self._indexes], given
        recipe = (
            workspace.root,
            system,
            blueprint.owner,
            blueprint.mounts,
            wanted.setup.run,
            wanted.shadow,
            wanted.variables,
        )
        self._cache = SetupCache(Path(blueprint.state_dir), (recipe, reach))
        self._digest, self._touched = "", True
        workspace.source.listeners.append(self._hear)

    def _hear(self, changed: Collection[str], restricted: Collection[str]) -> None:
        self._touched = self._touched or any(map(self._inputs.includes, changed))

    def have_changed(self) -> bool:
        """True once for each change."""
        if not self._touched:
            return False
        earlier, self._digest, self._touched = self._digest, self._inputs.digest(), False
        return earlier != self._digest

    def start(self, approve: Approve) -> list[str]:
        """Returns warnings."""
        self.have_changed()
        if result := self._result(0, None, approve):
            self._environment.adopt(result.archives(), self._workspace)
            return (
                []
                if result.paths
                else ["The set-up step made nothing in the workspace, so nothing of it is kept."]
            )
        if not (result := self._cache.latest(self._is_sound)):
            raise SetupError(
                f"{_NOT_APPROVED}. Start a run at a terminal to see the change and answer, or take "
                f"the change back."
            )
        self._environment.adopt(result.archives(), self._workspace)
        return [
            f"{_NOT_APPROVED}, so the earlier dependencies are used. Start a run at a terminal to answer."
        ]

    def update(self, number: int, parent: int, approve: Approve) -> str:
        """Set up again within a run. Returns what the agent is to be told."""
        try:
            if not (result := self._result(number, parent, approve)):
                return "The user has not approved the new dependencies, so they are not installed."
        except SetupError as error:
            return f"The new dependencies are not installed. {str(error)[-1500:]}"
        self._environment.adopt(result.archives(), self._workspace)
        return "The project's dependencies have changed, and are now installed."

    def _is_sound(self, result: SetupResult) -> bool:
        """What an agent's file did to a result must not outlive that file."""
        try:
            return all(
                _key(self._workspace.source.current(path)) != before
                for path, before in result.agents_files.items()
            )
        except OSError:
            return False

    def _result(self, number: int, parent: int | None, approve: Approve) -> SetupResult | None:
        def make(folder: Path) -> SetupResult | None:
            written, wanted = self._workspace.written_by_agents(), self._policy.environment
            doubtful = [each for each in written if self._has_secrets or self._inputs.includes(each.path)]
            commands = self._secrets.mask("\n".join(setup_commands(wanted.setup.run, wanted.shadow)))
            reason = (
                "An agent changed these files. The set-up step will use them, with its network allowance."
            )
            decision = (
                Decision("ask", "set-up", reason)
                if doubtful
                else Decision("allow", "", "The policy's set-up step.")
            )
            self._log.record(
                CallRequested(
                    number,
                    "setup",
                    {"command": commands},
                    decision.verdict,
                    decision.reason,
                    None,
                    None,
                    parent,
                )
            )
            if doubtful and not approve(decision, self._shown(doubtful)):
                self._log.record(
                    CallFinished(number, False, f"{_NOT_APPROVED}.", None, [], [], False, False, 0)
                )
                return None
            environment, earlier = self._environment, self._log.call
            self._log.call = step = SetupStep(
                self._client,
                self._policy,
                environment.image,
                environment.blueprint,
                self._secrets,
                self._log,
                self._indexes,
                number,
            )
            try:
                return SetupResult(
                    step.run(self._workspace, folder), {each.path: _key(each.before) for each in written}
                )
            finally:
                self._log.call = earlier

        return self._cache.get(self._digest, self._is_sound, make)

    def _shown(self, changes: list[Change]) -> str:
        texts = []
        for change in sorted(changes, key=lambda each: not self._inputs.includes(each.path)):
            text = (
                b"".join(file_patch(change, self._workspace.store.chunks))
                if self._inputs.includes(change.path)
                else b""
            )
            shown = text.decode(errors="replace").rstrip()
            cut = f"\n(and {len(shown) - _SHOWN_CHARACTERS:,} more characters)" * (
                len(shown) > _SHOWN_CHARACTERS
            )
            texts.append(shown[:_SHOWN_CHARACTERS] + cut or f"{change.kind} {change.path}")
        return "\n".join(texts)


def _key(entry: Entry | None) -> str:
    return (entry.content or b"").hex() if entry else "absent"
