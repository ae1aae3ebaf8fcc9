"""Where the user types: several lines, pastes, history and completion."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

_OFFERED = 50


class _MaskedHistory(FileHistory):
    def __init__(self, path: Path, mask: Callable[[str], str]) -> None:
        os.close(os.open(path, os.O_CREAT, 0o600))
        super().__init__(path)
        self._mask = mask

    def store_string(self, string: str) -> None:
        super().store_string(self._mask(string))


class _Completer(Completer):
    def __init__(self, commands: Mapping[str, str], paths: Callable[[], Iterable[str]]) -> None:
        self._commands, self._paths = commands, paths

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed, word = document.text_before_cursor, document.get_word_before_cursor(WORD=True)
        if typed.startswith("/") and typed == word:
            matching = (name for name in self._commands if name.startswith(typed))
            yield from (Completion(name, -len(typed), display_meta=self._commands[name]) for name in matching)
        elif word.startswith("@"):
            part = word[1:].lower()
            found = [path for path in self._paths() if part in path.lower() and path.isprintable()]
            found.sort(key=lambda path: (f"/{part}" not in f"/{path.lower()}", len(path)))
            for path in found[:_OFFERED]:
                yield Completion(f'@"{path}"' if " " in path else f"@{path}", -len(word), display=path)


def typed_messages(
    commands: Mapping[str, str],
    paths: Callable[[], Iterable[str]],
    status: Callable[[], str],
    history: Path,
    mask: Callable[[str], str],
) -> Iterator[str]:
    """Until Ctrl-D. Ctrl-C only clears the line."""
    keys = KeyBindings()

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion and buffer.text[0] != "/":
            buffer.complete_state = None
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.newline(copy_margin=False)
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.newline(copy_margin=False)

    session = PromptSession[str](
        [("class:prompt", "> ")],
        multiline=True,
        prompt_continuation="  ",
        key_bindings=keys,
        history=_MaskedHistory(history, mask),
        completer=_Completer(commands, paths),
        complete_in_thread=True,
        reserve_space_for_menu=5,
        bottom_toolbar=status,
        style=Style.from_dict({"prompt": "bold ansicyan", "bottom-toolbar": "noreverse ansibrightblack"}),
    )
    while True:
        print()
        try:
            yield session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
