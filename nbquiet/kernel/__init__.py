"""Everything that touches IPython.

Writing threads only queue text (`intake`). One worker thread (`worker`) routes it to its cell
(`router`, `cell`), folds it and sends the result (`outlet`). Interrupts and signal handlers run
in the main thread, so they can never leave a fold half done.
"""
