"""The named seams at which a test may inject a fault. Each is a method that another layer calls."""

RECORDING = "nbquiet.recording.recording.Recording"
JOURNAL = "nbquiet.journal.writer.Journal"
FRONTEND = "nbquiet.kernel.any_thread.frontend_channel.KernelFrontend"
SEAMS = {
    "routing text": "nbquiet.kernel.worker.router.Router.accept",
    "queueing a display": "nbquiet.kernel.writing_threads.stream_hooks.StreamHooks.submit",
    "asking a cell": f"{RECORDING}.will_hide",
    "parsing a line": "nbquiet.text.lines.line.Line.__init__",
    "recording text": f"{RECORDING}.write_runs",
    "recording a display": f"{RECORDING}.add",
    "drawing": f"{RECORDING}.draw",
    "summarizing": f"{RECORDING}.summary",
    "finishing": f"{RECORDING}.finish",
    "journaling": f"{JOURNAL}.append",
    "journaling a flush": f"{JOURNAL}.write_ahead",
    "sealing": f"{JOURNAL}.seal",
    "sending text": f"{FRONTEND}.send_text",
    "sending a display": f"{FRONTEND}.send",
}
# This code for a cell has the worker call a function between two of its steps.
BETWEEN_STEPS = (
    "__import__('nbquiet.kernel.cell_thread.loading').kernel.cell_thread.loading"
    "._extension.hooks.worker.wake(None, {})"
)
IN_A_STEP = BETWEEN_STEPS.replace("(None, {})", "({}, None)")


def fault_at(seam):
    """Code for a cell, after which the seam raises until `fault.stop()` is called."""
    patch = f"__import__('unittest.mock').mock.patch({SEAMS[seam]!r}, side_effect=RuntimeError('injected'))"
    return f"(fault := {patch}).start()"
