"""What the agent reports as it works. Calls and their results come from the door, as events."""


class Listener:
    """Hears nothing; a display overrides what it shows."""

    def status(self, line: str) -> None:
        """Such as a retry, or a shortened context."""

    def reply_started(self) -> None:
        """The model has been asked."""

    def thinking(self, piece: str) -> None:
        """More of the model's reasoning."""

    def writing(self) -> None:
        """More of the reply has come, be it words or a call."""

    def text(self, piece: str) -> None:
        """More of what the model says."""

    def reply_ended(self) -> None:
        """The reply is over, whole or not."""
