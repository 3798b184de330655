"""The lines of concurrent writers, in orders that a real kernel gives only now and then."""

from drivers.seams import BETWEEN_STEPS

from nbquiet.kernel.worker.whole_lines import LineAssembler

CELL_THREAD = 1


def woven(*batches):
    """The text that goes on, given batches of (writer, text, number of writes)."""
    line_assembler, parts = LineAssembler(CELL_THREAD), []
    for batch in batches:
        for writer, _, writes in batch:
            line_assembler.expect(0, writer, writes)
        for writer, text, _ in batch:
            parts += line_assembler.add(0, writer, text, 0.0, flushed=False)
    return "".join(text for _, text in parts + line_assembler.release())


def test_a_threads_first_line_stays_whole_when_a_rush_begins_inside_it():
    assert woven([(2, "a", 1)], [(3, "b\n" * 200, 400), (2, "\n", 1)]) == "b\n" * 200 + "a\n"


def test_a_few_writes_keep_their_exact_order():
    batches = [(2, "a", 1)], [(CELL_THREAD, "b", 1), (3, "c", 1)], [(2, "d\ne", 1)]
    assert woven(*batches) == "abcd\ne"


def test_a_thread_that_outruns_a_sleeping_worker_waits_between_lines(kernel):
    kernel.check(f"""import sys, threading, time
go, written = threading.Event(), []
def flood():
    while not go.is_set():
        for text in "a line of text", "\\n":
            written.append(text); sys.stdout.write(text)
time.sleep(0.5)
{BETWEEN_STEPS.format("go.wait")}
(thread := threading.Thread(target=flood)).start()
so_far = 0
while so_far == 0 or so_far < len(written):
    so_far = len(written); time.sleep(0.5)
waited_in = written[-1]
go.set(); thread.join()""")
    assert kernel.value("waited_in") == "\n"
