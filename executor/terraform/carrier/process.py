"""The carrier. Left alone, it interrupts Terraform, serves it until it stops, and records the outcome."""

import itertools
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from executor.errors import ExecutorError
from executor.network import relay_streams
from executor.network.gateway import Gateway
from executor.policy import Policy
from executor.policy.schema import VERSION, Document
from executor.sandbox.channel import MAX_BODY_BYTES, Channel, Fields
from executor.terraform.carrier import OWN, Entrusted, Orders
from executor.terraform.carrier.records import Records
from executor.terraform.carrier.traffic import Traffic
from executor.terraform.progress import outcome
from executor.transcript.events import ApplyEnded, CallFinished

_OWN_IDS = 1 << 31  # The controller's count from 1.


class Carrying:
    def __init__(self, orders: Orders, controller: socket.socket, runner: list[socket.socket]) -> None:
        self._changed = threading.Condition()
        self._job: int | None = None
        self._launches: set[int] = set()
        """Those that await a verdict."""
        self._step: Entrusted | None = None
        self._started, self._exit_code = 0.0, 1
        with self._changed:  # No frame is passed on before all is there.
            self._controller = Channel(controller, controller, self._from_controller)
            self._runner = Channel(runner[0], runner[1] if runner[1:] else None, self._from_runner)
            self._runner.ids = itertools.count(_OWN_IDS)
            self._records = Records(self._controller, Path(os.fsdecode(orders.transcript)))
            policy = Policy("", [Document(VERSION, network=network) for network in orders.networks], ())
            gateway = Gateway(policy, self._records, "terraform")
            self._traffic = Traffic(gateway)
            self._relay = relay_streams(self._runner, self._traffic, gateway.ports)
            self._runner.when_lost(self._pass_on_loss)
            if self._runner.lost:
                self._pass_on_loss()

    def serve(self) -> None:
        self._controller.join()
        with self._changed:
            job, step = self._job, self._step
            while self._launches:
                self._runner.send("verdict", self._launches.pop(), {"allow": False})
        # With nothing recorded there may be no connection, so then the runner is left to stop it.
        if step and not self._runner.lost and self._records.take_over():
            if job:
                self._interrupt(job)
            with self._changed:
                self._changed.wait_for(lambda: not self._job or self._runner.lost)
            with suppress(ExecutorError, OSError):
                self._record_outcome(step)

    def _from_controller(self, id: int, fields: Fields, body: bytes) -> None:
        op = fields["op"]
        with self._changed:
            if op == f"{OWN}entrust":
                self._step, self._started = msgspec.json.decode(body, type=Entrusted | None), time.monotonic()
                self._records.call = self._step.call if self._step else 0
                return
            if op == "run":
                self._job = id
            elif op == "verdict":
                self._launches.discard(id)
        if op == "stop":
            threading.Thread(target=self._interrupt, args=(id,), daemon=True).start()
        else:
            self._runner.send(op, id, fields, body)

    def _from_runner(self, id: int, fields: Fields, body: bytes) -> None:
        if (op := fields["op"]).startswith(OWN):
            raise ValueError("it is the carrier's")
        with self._changed:
            if op == "launch" and self._controller.lost:
                self._runner.send("verdict", fields["id"], {"allow": False})
            elif op == "launch":
                self._launches.add(fields["id"])
            elif op == "request" and self._controller.lost:
                self._runner.send("response", id, {})
            elif op == "exit":
                self._job, self._exit_code = None, int(fields.get("exit_code", 1))
                self._changed.notify_all()
        self._controller.send(op, id, fields, body)

    def _pass_on_loss(self) -> None:
        self._controller.send(f"{OWN}lost", 0, {"reason": self._runner.lost})
        with self._changed:
            self._changed.notify_all()

    def _interrupt(self, job: int) -> None:
        self._traffic.interrupt_between_requests(lambda: self._runner.send("stop", job, {}))

    def _record_outcome(self, step: Entrusted) -> None:
        self._relay.close()
        said = f"The controller had gone, so Terraform was interrupted. It exited with {self._exit_code}."
        _, stdout = self._runner.request(
            "terraform_tail", path=step.stdout, start=0, max_bytes=MAX_BODY_BYTES
        )
        if step.addresses is not None:
            completed, unfinished = outcome(stdout.decode(errors="replace"), step.addresses)
            self._records.record(ApplyEnded(step.call, self._exit_code, completed, unfinished, True))
            said += f" It completed {len(completed)} of {len(step.addresses)} changes. Plan again."
        seconds = round(time.monotonic() - self._started, 6)
        ok = step.addresses is not None and not self._exit_code
        self._records.record(
            CallFinished(step.call, ok, said, self._exit_code, [], [], False, False, seconds)
        )


def main() -> None:
    orders = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Orders)
    controller = socket.socket(fileno=int(sys.argv[1]))
    if descriptors := socket.recv_fds(controller, 1, 2)[1]:
        Carrying(orders, controller, [socket.socket(fileno=each) for each in descriptors]).serve()
    os._exit(0)


if __name__ == "__main__":
    main()
