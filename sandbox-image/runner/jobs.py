"""Runs scripts, bounds their output, and ends every process that they leave."""

from __future__ import annotations

import os
import signal

from runner import kernel, limits
from runner.channel import Fields, HostChannel
from runner.child import Child, WaitingShell
from runner.loop import EventLoop, Outbox

_SPARE_SHELLS = 2  # With back-to-back calls, each shell then has a whole call's time to start.
_LINGER_SECONDS = 0.1  # Lets the reader in `make > >(tee log)` finish.
_SWEEPS = 50  # Whatever survives this many forks faster than it can be listed.
_LOG_BYTES = 8 << 20
_UNSHOWN_BYTES = 1 << 20
_DISK_SECONDS = 0.1
_DISK_RESERVE_BYTES = 512 << 20  # The engine's disk is often the user's own.


def send_signal(pid: int, number: int) -> None:
    try:  # noqa: SIM105  (contextlib is slow to import)
        os.kill(pid, number)
    except OSError:
        pass


class RunningJob:
    def __init__(self, id: int, child: Child, fields: Fields, log: int | None, oom_kills: int) -> None:
        self.id = id
        self.pid = child.pid
        self.output: int | None = child.output
        self.log = log
        self.keep_bytes: int = fields["keep_bytes"]
        self.grace_seconds: float = fields["grace_seconds"]
        self.head = self.tail = b""
        self.total = self.unshown = 0
        self.live_bytes: int = fields["live_bytes"]
        self.exit_code: int | None = None
        self.oom_kills = oom_kills
        self.interrupted = False
        self.filled_disk = False
        self.lingering = False
        self.sweeps = 0
        self.left_processes = False
        self.launches: dict[tuple[int, bytes], tuple[int, str]] = {}
        """By pid and start time: the launch that a process came from, and the file it should be running."""

    def keep(self, data: bytes) -> None:
        self.total += len(data)
        room = self.keep_bytes - len(self.head)
        self.head += data[:room]
        self.tail = (self.tail + data[room:])[-self.keep_bytes :]
        if self.log is not None:
            try:
                if os.fstat(self.log).st_size > _LOG_BYTES:
                    os.ftruncate(self.log, 0)
                os.write(self.log, data)
            except OSError:
                pass  # A full /tmp must not end the job.

    def processes(self) -> list[int]:
        return [pid for pid in kernel.processes() if kernel.job_of(pid) == self.id]


class Jobs:
    def __init__(self, loop: EventLoop, channel: HostChannel) -> None:
        self._loop = loop
        self._channel = channel
        self._running: dict[int, RunningJob] = {}
        self._spares: list[WaitingShell] = []
        self._watching_disk = False
        self._wakeup, wakeup_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup_end, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        loop.watch(self._wakeup, self._reap)
        channel.when_closed.append(self._shut_down)
        channel.on("run", self._run)
        channel.on("shown", self._shown)
        channel.on("stop", lambda id, fields, body: self._stop(id))

    def owner(self, pid: int) -> RunningJob | None:
        return self._running.get(kernel.job_of(pid))

    def prepare(self, env: dict[str, str]) -> None:
        """From now on, keep shells waiting with these variables."""
        self._env = env
        self._variables = [os.fsencode(f"{name}={value}") for name, value in {**os.environ, **env}.items()]
        while self._spares:
            self._spares.pop().close()
        self._loop.later(0, self._refill)

    def _shut_down(self) -> None:
        """Only a job with a grace period is waited for."""
        for id in list(self._running):
            self._stop(id)
        self._exit_when_done()

    def _exit_when_done(self) -> None:
        if self._channel.closed and not any(job.grace_seconds for job in self._running.values()):
            os._exit(0)

    def _refill(self) -> None:
        try:
            while len(self._spares) < _SPARE_SHELLS:
                self._spares.append(WaitingShell(self._variables))
        except OSError:
            pass  # Out of processes for now; the next call tries again and reports it.

    def _run(self, id: int, fields: Fields, script: bytes) -> None:
        if fields["env"] != self._env:
            self.prepare(fields["env"])
        try:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL
            log = os.open(fields["log"], flags, 0o644) if fields["log"] else None
            oom_kills = limits.oom_kills()
            plain = fields.get("plain")
            child = self._start_program(id, plain) if plain else self._start_shell(id, script)
        except OSError as error:
            self._channel.send("exit", id, {"error": error.strerror})
            return
        job = self._running[id] = RunningJob(id, child, fields, log, oom_kills)
        self._loop.watch(child.output, lambda: self._read(job))
        if not self._watching_disk:
            self._watch_disk(0)
        if plain:
            job.launches[child.pid, kernel.stat_fields(child.pid)[19]] = plain["launch"], plain["file"]
        if log is not None:
            self._channel.send("started", id, {"pid": child.pid})

    def _watch_disk(self, before: int) -> None:
        """Stop every job once the next few rounds at this rate would use up what is left."""
        disk = os.statvfs("/workspace")
        free = disk.f_bavail * disk.f_frsize
        if free < min(_DISK_RESERVE_BYTES, 4 * (before - free)):
            for job in list(self._running.values()):
                job.filled_disk = True
                self._stop(job.id)
        self._watching_disk = bool(self._running)
        if self._running:
            self._loop.later(_DISK_SECONDS, lambda: self._watch_disk(free))

    def _start_program(self, id: int, plain: Fields) -> Child:
        """The host has judged this exec already. The variables are those that bash would add."""
        added = [b"PWD=/workspace", b"SHLVL=0", f"_={plain['path']}".encode()]
        return Child(plain["path"], plain["argv"], self._variables + added, id)

    def _start_shell(self, id: int, script: bytes) -> Child:
        shell = self._spares.pop(0) if self._spares else WaitingShell(self._variables)
        kernel.mark(shell.pid, id)
        send_signal(shell.pid, signal.SIGCONT)
        Outbox(self._loop, shell.script).write(script, then=lambda: os.close(shell.script))
        return shell

    def _read(self, job: RunningJob) -> bool:
        """Take what output there is. False when there is none for now, or for good."""
        if job.output is None:
            return False
        try:
            data = os.read(job.output, 1 << 16)
        except BlockingIOError:
            return False
        if data:
            job.keep(data)
            if job.total <= job.live_bytes and not self._channel.closed:
                self._channel.send("output", job.id, {}, data)
                job.unshown += len(data)
                if job.unshown > _UNSHOWN_BYTES:
                    self._loop.watch(job.output)
        else:
            self._close_output(job)
        return bool(data)

    def _shown(self, id: int, fields: Fields, body: bytes) -> None:
        if (job := self._running.get(id)) and job.output is not None:
            job.unshown -= fields["bytes"]
            if job.unshown <= _UNSHOWN_BYTES:
                self._loop.watch(job.output, lambda: self._read(job))

    def _close_output(self, job: RunningJob) -> None:
        if job.output is not None:
            self._loop.watch(job.output)
            os.close(job.output)
            job.output = None

    def _stop(self, id: int) -> None:
        job = self._running.get(id)
        if job and not job.grace_seconds:
            self._sweep(job)
        elif job and not job.interrupted:
            # Exactly one: a second interrupt makes Terraform quit without saving its state.
            job.interrupted = True
            send_signal(job.pid, signal.SIGINT)
            self._loop.later(job.grace_seconds, lambda: self._sweep(job))

    def _sweep(self, job: RunningJob) -> None:
        if job.id not in self._running:
            return
        job.sweeps += 1
        job.left_processes |= job.sweeps == 1 and job.exit_code is not None
        for pid in [-job.pid, *job.processes()] if job.sweeps < _SWEEPS else [-1]:
            send_signal(pid, signal.SIGKILL)
        self._loop.later(0.01, lambda: self._sweep(job))

    def _reap(self) -> None:
        os.read(self._wakeup, 4096)
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                break
            if not pid:
                break
            if not os.WIFSTOPPED(status):  # A process may name the runner as its tracer.
                self._note_exit(pid, os.waitstatus_to_exitcode(status))
        for job in list(self._running.values()):
            if job.exit_code is not None:
                self._wind_up(job)

    def _wind_up(self, job: RunningJob) -> None:
        if not job.processes():
            self._finish(job)
        elif not job.lingering:
            job.lingering = True
            self._loop.later(_LINGER_SECONDS, lambda: self._sweep(job))

    def _note_exit(self, pid: int, code: int) -> None:
        for job in self._running.values():
            if job.pid == pid and job.exit_code is None:
                job.exit_code = code if code >= 0 else 128 - code
                return
        for shell in [shell for shell in self._spares if shell.pid == pid]:
            self._spares.remove(shell)
            shell.close()

    def _finish(self, job: RunningJob) -> None:
        # Bounded, since another job may have opened this one's pipe through /proc.
        for _ in range(32):
            if not self._read(job):
                break
        self._close_output(job)
        if job.log is not None:
            os.close(job.log)
        del self._running[job.id]
        fields = {
            "exit_code": job.exit_code,
            "head_bytes": len(job.head),
            "skipped": job.total - len(job.head) - len(job.tail),
            "out_of_memory": limits.oom_kills() > job.oom_kills,
            "filled_disk": job.filled_disk,
            "left_processes": job.left_processes,
        }
        self._channel.send("exit", job.id, fields, job.head + job.tail)
        self._exit_when_done()
        self._refill()
