"""The door as an MCP server. The protocol has a thread of its own; calls run in turn on the main one."""

import asyncio
import os
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import msgspec
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from executor.agent.attempts import report
from executor.approval import Approval, ApprovalRequest
from executor.errors import SandboxError
from executor.result import Result
from executor.session.door import Door
from executor.text import one_line, visible
from executor.version import __version__

# A client can drop a question without a word, and every later call waits behind it.
_ANSWER_SECONDS = 300
_UNANSWERED = Approval(False, message="Nobody answered.", approver="nobody")
_CANNOT_ASK = Approval(False, message="This MCP client cannot ask its user.", approver="nobody")
_TEXTS_IN_VIEW = 300  # A guess at what the client's model still has in its context.
_FOR_RUN = "for_this_run"


class _Question(msgspec.Struct):
    form: types.ElicitRequestFormParams
    answer: Future[Approval] = msgspec.field(default_factory=Future)

    def settle(self, approval: Approval) -> None:
        if not self.answer.done():
            self.answer.set_result(approval)


class _QueuedCall:
    """A tool call, which may outlast the request that made it."""

    def __init__(self, name: str, arguments: dict[str, Any]) -> None:
        self.name = name
        self.arguments = arguments
        self.cancelled = False
        self.question: _Question | None = None
        self.events: asyncio.Queue[_Question | Result] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()

    def post(self, event: _Question | Result) -> None:
        with suppress(RuntimeError):  # The client has gone.
            self._loop.call_soon_threadsafe(self.events.put_nowait, event)


class McpServer:
    def __init__(self) -> None:
        self._calls: SimpleQueue[_QueuedCall | None] = SimpleQueue()
        self._running: _QueuedCall | None = None
        self._awaiting_retry: dict[str, _QueuedCall] = {}
        self._in_view: deque[str] = deque(maxlen=_TEXTS_IN_VIEW)

    def serve(self, door: Door) -> None:
        """Returns when the client closes the connection."""
        self._door = door
        self._tools = [
            types.Tool(name=spec.name, description=spec.description, input_schema=spec.parameters)
            for spec in door.specs()
        ]
        threading.Thread(target=asyncio.run, args=(self._speak(),), daemon=True).start()
        while call := self._calls.get():
            self._running = call
            if not call.cancelled:
                call.post(self._perform(call))

    def approve(self, request: ApprovalRequest) -> Approval:
        call = self._running
        assert call, "only a running call asks"
        call.question = question = _Question(_form(request))
        call.post(question)
        try:
            return _UNANSWERED if call.cancelled else question.answer.result(_ANSWER_SECONDS)
        except TimeoutError:
            return _UNANSWERED

    def _perform(self, call: _QueuedCall) -> Result:
        try:
            result = self._door.call(call.name, call.arguments, self._in_view)
        except SandboxError as error:
            return Result(verdict="allow", ok=False, output=str(error))
        if result.interrupted and not call.cancelled:
            raise KeyboardInterrupt
        self._in_view += [
            result.output,
            *(value for value in call.arguments.values() if isinstance(value, str) and result.ok),
        ]
        return result

    async def _speak(self) -> None:
        server: Server[Any] = Server(
            "executor",
            version=__version__,
            instructions="These tools work in a container, on the folder /workspace, under a policy.",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        try:
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
        finally:
            if self._running:
                self._cancel(self._running)
            self._calls.put(None)

    async def _list_tools(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._tools)

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        call = self._start(params) if params.request_state is None else self._resume(params)
        try:
            while isinstance(event := await call.events.get(), _Question):
                if not _can_ask(context.session.client_capabilities):
                    event.settle(_CANNOT_ASK)
                elif context.session.can_send_request:
                    event.settle(await _elicit(context, event.form))
                else:
                    # Since revision 2026-07-28 a server cannot send requests; the client retries instead.
                    state = os.urandom(16).hex()
                    self._awaiting_retry[state] = call
                    requests: types.InputRequests = {"approval": types.ElicitRequest(params=event.form)}
                    return types.InputRequiredResult(input_requests=requests, request_state=state)
        except BaseException:
            self._cancel(call)
            raise
        return types.CallToolResult(
            content=[types.TextContent(text=report(event))],
            structured_content=msgspec.to_builtins(event),
            is_error=not event.ok,
        )

    def _start(self, params: types.CallToolRequestParams) -> _QueuedCall:
        call = _QueuedCall(params.name, params.arguments or {})
        self._calls.put(call)
        return call

    def _resume(self, params: types.CallToolRequestParams) -> _QueuedCall:
        """An answer goes to the call that asked, whatever arguments come with it, and counts once."""
        call = self._awaiting_retry.pop(params.request_state or "", None)
        if call is None or call.question is None:
            raise MCPError(types.INVALID_PARAMS, "No call is waiting for this answer. Make the call afresh.")
        call.question.settle(_approval((params.input_responses or {}).get("approval")))
        return call

    def _cancel(self, call: _QueuedCall) -> None:
        call.cancelled = True
        if call.question:
            call.question.settle(_UNANSWERED)
        if call is self._running:
            self._door.interrupt()


def _can_ask(capabilities: types.ClientCapabilities | None) -> bool:
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


async def _elicit(context: ServerRequestContext[Any], form: types.ElicitRequestFormParams) -> Approval:
    try:
        return _approval(
            await context.session.elicit_form(form.message, form.requested_schema, context.request_id)
        )
    except MCPError:
        return _UNANSWERED


def _form(request: ApprovalRequest) -> types.ElicitRequestFormParams:
    quoted = "\n".join(f"| {line}" for line in visible(request.detail).split("\n"))
    title = f"Also allow for the rest of this run: {one_line(', '.join(request.rules))}"
    fields = {_FOR_RUN: {"type": "boolean", "title": title, "default": False}} if request.rules else {}
    return types.ElicitRequestFormParams(
        message=f"Allow this {one_line(request.tool)} call?\n{quoted}\n{one_line(request.reason)}",
        requested_schema={"type": "object", "properties": fields},
    )


def _approval(response: object) -> Approval:
    if not isinstance(response, types.ElicitResult) or response.action != "accept":
        return Approval(False, approver="mcp")
    return Approval(True, "run" if (response.content or {}).get(_FOR_RUN) is True else "once", approver="mcp")
