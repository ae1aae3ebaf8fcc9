"""One command in a container: its clock, and the questions it raises while it runs."""

import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Literal

import msgspec

from executor.launch import Launch
from executor.sandbox.channel import Channel, Fields, RunnerError
from executor.sandbox.types import Command, Finished, Supervisor

_TICK_SECONDS = 0.1
_SUPERVISOR_TICK_SECONDS = 0.25
_MOST_UNSHOWN_BYTES = 8 << 20
_KILL_SECONDS = 10  # A command that outlasts its kill by this long takes the container with it.

Reason = Literal["timeout", "interrupt"]
_Question = Callable[[bool], None]
"""Takes whether somebody is waiting for this job, and so can be asked."""


class Exit(msgspec.Struct):
    exit_code: int | None = 0
    head_bytes: int = 0
    skipped: int = 0
    out_of_memory: bool = False
    left_processes: bool = False
    filled_disk: bool = False
    error: str | None = None


class Job:
    def __init__(self, channel: Channel, command: Command, supervisor: Supervisor) -> None:
        self.id = next(channel.ids)
        self.attended = True
        self._channel = channel
        self._command = command
        self._supervisor = supervisor
        self._events: SimpleQueue[tuple[Exit, bytes] | bytes | _Question | BaseException] = SimpleQueue()
        self._leaving = threading.Lock()
        self._pid: int | None = None
        self._received = self._shown = 0
        self._stopped: Reason | None = None
        self._failure: BaseException | None = None
        self._deadline = time.monotonic() + command.seconds
        self._next_tick = time.monotonic() + _SUPERVISOR_TICK_SECONDS

    def run(self, plain: Fields | None = None) -> Finished:
        """`plain` is a judged program for the runner to start in place of a shell."""
        command = self._command
        fields = {
            "env": command.env,
            "keep_bytes": command.keep_bytes,
            "grace_seconds": command.grace_seconds,
            "log": command.log,
            "plain": plain,
            "live_bytes": command.live.limit if command.live else 0,
        }
        self._channel.send("run", self.id, fields, command.script.encode())
        return self._attend()

    def _attend(self) -> Finished:
        try:
            while True:
                try:
                    finished = self._wait()
                    break
                except KeyboardInterrupt:
                    self.stop("interrupt")
                except SystemExit as ending:
                    self._failure = ending
                    self.stop("interrupt")
        finally:
            self._leave()
        if self._failure:
            raise self._failure
        if self._command.live:
            self._command.live.close()
        return finished

    def stop(self, reason: Reason) -> None:
        if not self._stopped:
            self._stopped = reason
            self._deadline = time.monotonic() + self._command.grace_seconds + _KILL_SECONDS
            self._channel.send("stop", self.id, {})

    def on_started(self, fields: Fields, body: bytes) -> None:
        self._pid = int(fields["pid"])

    def on_output(self, fields: Fields, body: bytes) -> None:
        """The runner waits while too much is unacknowledged, so a slow reader costs no memory."""
        self._received += len(body)
        if not self._command.live or self._received - self._shown > _MOST_UNSHOWN_BYTES:
            raise ValueError("output that was not asked for")
        self._events.put(body)

    def _show(self, data: bytes) -> None:
        self._shown += len(data)
        if data:
            self._channel.send("shown", self.id, {"bytes": len(data)})
        if self._command.live and not self._failure:
            try:
                self._command.live.write(data)
            except OSError as error:
                self._failure = error
                self.stop("interrupt")

    def on_exit(self, fields: Fields, body: bytes) -> None:
        self._events.put((msgspec.convert(fields, Exit), body))

    def on_launch(self, fields: Fields, body: bytes) -> None:
        launch = msgspec.convert(fields, Launch)

        def decide(attended: bool) -> None:
            allow = False
            try:
                allow = self._supervisor.decide(launch, attended)
            finally:
                self._channel.send("verdict", launch.id, {"allow": allow})

        try:
            allow = self._supervisor.screen(launch)
        except Exception as error:
            allow = False
            self._events.put(error)
        if allow is None:
            self._ask(decide)
        else:
            self._channel.send("verdict", launch.id, {"allow": allow})

    def on_request(self, client: int, request: bytes) -> None:
        def serve(attended: bool) -> None:
            response = b""
            try:
                response = self._supervisor.serve(request) if attended else b""
            finally:
                self._channel.send("response", client, {}, response)

        self._ask(serve)

    def _ask(self, question: _Question) -> None:
        """Hand a question to the waiting thread, which has the terminal and gets Ctrl-C."""
        with self._leaving:
            if self.attended:
                self._events.put(question)
                return
        question(False)

    def _leave(self) -> None:
        with self._leaving:
            self.attended = False
        while not self._events.empty():
            if callable(event := self._events.get()):
                event(False)

    def _wait(self) -> Finished:
        while True:
            try:
                event = self._events.get(timeout=_TICK_SECONDS)
            except Empty:
                if self._channel.lost:
                    raise self._channel.error() from None
                self._show(b"")
            else:
                if isinstance(event, tuple):
                    return self._finished(*event)
                if isinstance(event, bytes):
                    self._show(event)
                else:
                    self._handle(event)
            if time.monotonic() > self._next_tick and not self._failure:
                self._tick()
            if time.monotonic() < self._deadline:
                continue
            if self._stopped:
                self._channel.close("a command in it could not be stopped")
            elif self._pid:
                return Finished(None, pid=self._pid)
            else:
                self.stop("timeout")

    def _handle(self, event: _Question | BaseException) -> None:
        paused = time.monotonic()
        try:
            if isinstance(event, BaseException):
                raise event
            event(not self._stopped)
        except Exception as error:
            self._failure = self._failure or error
            self.stop("interrupt")
        self._deadline += time.monotonic() - paused

    def _tick(self) -> None:
        try:
            self._supervisor.tick()
        except Exception as error:
            self._failure = error
            self.stop("interrupt")
        self._next_tick = time.monotonic() + _SUPERVISOR_TICK_SECONDS

    def _finished(self, exit: Exit, output: bytes) -> Finished:
        if exit.error is not None:
            raise RunnerError(None, f"Cannot start the command: {exit.error}")
        return Finished(
            exit.exit_code,
            output[: exit.head_bytes],
            output[exit.head_bytes :],
            exit.skipped,
            "disk" if exit.filled_disk else self._stopped,
            exit.out_of_memory,
            exit.left_processes,
        )
