"""The user's own `clear_output`. A clear that comes too fast is held back, with the frame it begins."""

from __future__ import annotations

from nbquiet.kernel.any_thread.queue_items import Message
from nbquiet.kernel.worker.sending.frame_gate import FrameGate
from nbquiet.kernel.worker.sending.output_sender import OutputSender


class UserClears:
    def __init__(self, gate: FrameGate, sender: OutputSender) -> None:
        self.gate, self._sender = gate, sender
        self.waiting: Message | None = None  # This clear takes effect with the next output.
        self.is_waiting_outside = False  # So does a clear that went around the recording.
        self.held: Message | None = None  # This clear has taken effect, and is not sent yet.

    def begin_frame(self, now: float) -> None:
        """Let the waiting clear take effect."""
        self.held, self.waiting = self.waiting, None
        if self.gate.admits(now):
            self.show_frame()

    def show_frame(self) -> None:
        if self.held:
            self._sender.send_clear(self.held)
            self.held = None
            self.gate.release()
