"""One conversation: each message is a task, a /command or a !command."""

import re
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cache

import click

from executor.agent import open_agent
from executor.agent.attempts import report
from executor.agent.history import CLEAR, UNDO, History
from executor.api import Executor
from executor.approval import has_terminal
from executor.checkpoints.report import worth_naming
from executor.checkpoints.side_effects import remaining_effects
from executor.cli.changes import report_effects
from executor.cli.diff import shown_patch
from executor.cli.display import Display, summarise
from executor.cli.policy import policy_lines
from executor.cli.runs import note
from executor.errors import CheckError, ExecutorError
from executor.policy.reader import suggestion
from executor.settings import Settings
from executor.text import one_line, visible
from executor.transcript.events import Event

_MENTION = re.compile(r'(?<!\S)@(?:"([^"]+)"|(\S*[^\s.,;:!?)]))')
_KEYS = """\
!COMMAND     Run it in the sandbox. The model sees it with your next message.
@PATH        Show the model this file.
Enter sends. Alt-Enter, or \\ before Enter, starts a new line. Tab completes.
Ctrl-C clears the line or stops the turn. Ctrl-D leaves."""


class Chat:
    def __init__(self, executor: Executor, display: Display, settings: Settings, events: list[Event]) -> None:
        """`events` grows with the run."""
        self._executor, self._door, self._display = executor, executor.door, display
        self._settings, self._events = settings, events
        self._model = ExitStack()
        self._turns: list[tuple[int, bool]] = []
        """For each, the last call before it, and whether the model took part."""
        self._unseen: list[str] = []
        self._status = "completed"
        self._check: str | None = None
        self._commands: dict[str, Callable[[str], None]] = {
            "/help": self._help,
            "/diff": self._diff,
            "/undo": self._undo,
            "/apply": self._apply,
            "/check": self._set_check,
            "/clear": self._clear,
            "/model": self._switch_model,
            "/policy": self._policy,
            "/exit": self._exit,
        }

    def converse(self) -> str:
        """Returns how the last task ended."""
        with suppress(EOFError), self._model:
            self._agent = self._model.enter_context(open_agent(self._door, self._settings, self._display))
            for message in filter(None, map(str.strip, self._messages())):
                try:
                    self._take(message)
                except CheckError as error:
                    click.secho(visible(str(error)), fg="red", err=True)
                except KeyboardInterrupt:
                    note("Interrupted.")
                finally:
                    self._display.pause()
        if self._turns:
            note(
                f"This was run {self._door.run_id}. `executor diff last` shows its changes, and "
                f"`executor resume last TASK` goes on."
            )
        return self._status

    def _messages(self) -> Iterable[str]:
        if not has_terminal():
            return sys.stdin
        from executor.cli.chat.prompt import typed_messages

        click.secho(f"{one_line(self._executor.root.name)}: type a task, or /help.", dim=True)
        self._paths = cache(self._door.readable_files)
        summaries = {name: command.__doc__ or "" for name, command in self._commands.items()}
        return typed_messages(
            summaries,
            self._paths,
            self._status_line,
            self._settings.state_dir / "chat-history",
            self._door.mask,
        )

    def _status_line(self) -> str:
        display, model = self._display, self._agent.model.info
        speed = [f"{display.tokens_per_second:.0f} tokens/s"] * bool(display.tokens_per_second)
        context = f"context {display.context_used / model.context_tokens:.0%} of {model.context_tokens:,}"
        return one_line(" · ".join([model.name, context, *speed, *["changes held"] * self._executor.hold]))

    def _take(self, message: str) -> None:
        name, _, argument = message.partition(" ")
        if message in ("exit", "quit", "/quit"):
            self._exit("")
        elif name in self._commands:
            self._commands[name](argument.strip())
        elif re.fullmatch(r"/\w+", name):
            note(f"There is no command {name}. {suggestion(name, list(self._commands))}")
        elif message.startswith("!"):
            self._turns.append((self._door.latest_call, False))
            result = self._door.call("bash", {"command": message[1:].strip()}, by="user")
            self._unseen.append(f"The user ran `{self._door.mask(message[1:].strip())}`:\n{report(result)}")
        else:
            self._ask_model(message)
        if has_terminal():
            self._paths.cache_clear()

    def _ask_model(self, task: str) -> None:
        self._turns.append((self._door.latest_call, True))
        mentioned = dict.fromkeys(quoted or plain for quoted, plain in _MENTION.findall(task))
        files = set(self._door.readable_files() if mentioned else ())
        for path in filter(files.__contains__, mentioned):
            self._unseen.append(f"{path}:\n{report(self._door.call('read_file', {'path': path}, by='user'))}")
        shown, self._unseen = self._unseen, []
        result = self._agent.run(task, self._check, shown, stops_at_once=True)
        self._status = result.status
        summarise(result, in_chat=True)

    def _help(self, argument: str) -> None:
        """List the commands and keys."""
        click.echo(
            "\n".join([*(f"{name:12} {command.__doc__}" for name, command in self._commands.items()), _KEYS])
        )

    def _diff(self, argument: str) -> None:
        """Show what this chat has changed."""
        with self._door.changes() as history:
            changes = worth_naming(history.changes())
            for piece in (piece for change in changes for piece in shown_patch(history, change)):
                click.echo(piece, nl=False)
        if not changes:
            note("Nothing has changed.")

    def _undo(self, argument: str) -> None:
        """Take back the last turn: its changes, and what was said."""
        if not self._turns:
            note("There is no turn to take back.")
            return
        call, spoken = self._turns.pop()
        effects = self._door.act(
            UNDO,
            {"to": call, "conversation": spoken},
            "user",
            lambda workspace, number: workspace.rewind(call, number),
        )
        self._unseen = self._unseen[:-1]
        self._agent.recall(History(self._events))
        report_effects(
            effects, str(self._executor.root), lambda change: "restored" if change.after else "removed"
        )
        for effect in remaining_effects(self._events, call):
            note(f"Not undone: {effect}")

    def _apply(self, argument: str) -> None:
        """Bring the held changes into your folder."""
        effects = self._door.act("/apply", {}, "user", lambda workspace, number: workspace.apply_held())
        report_effects(effects, str(self._executor.root), lambda change: change.kind)

    def _set_check(self, command: str) -> None:
        """Have each task end only when this passes: /check COMMAND, or /check off"""
        self._check = "" if command == "off" else command or self._executor.policy.environment.test or ""
        note(f"Each task now ends when this passes: {self._check}" if self._check else "Tasks have no check.")

    def _clear(self, argument: str) -> None:
        """Forget the conversation. The files stay as they are."""
        self._door.act(CLEAR, {}, "user")
        self._agent.recall(History(self._events))
        self._unseen, self._display.context_used = [], 0
        note("The conversation starts afresh.")

    def _switch_model(self, name: str) -> None:
        """Show the model, or go on with another: /model NAME"""
        if name:
            settings = self._settings.model_copy(update={"model": name})
            try:
                self._agent = self._model.enter_context(open_agent(self._door, settings, self._display))
            except ExecutorError as error:
                click.secho(visible(str(error)), fg="red", err=True)
            else:
                self._settings = settings
                self._agent.recall(History(self._events))
        note(f"The model is {self._settings.model}.")

    def _policy(self, command: str) -> None:
        """Show your own rules, or the verdict on a command: /policy COMMAND"""
        policy = self._executor.policy
        if command:
            decision = policy.check(command)
            note(f"{decision.verdict}: {decision.reason or decision.subject}")
        else:
            click.echo(visible("\n".join([f"# {policy.name}", *policy_lines(policy.stated)])))
            note("`executor policy show` lists the shipped rules too.")

    def _exit(self, argument: str) -> None:
        """Leave."""
        raise EOFError
