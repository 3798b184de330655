"""`nbquiet.last()` is the latest cell that printed a series, and a chosen metric reaches it."""

EPOCHS = (
    "for e in range({}): print(f'epoch {{e}} loss {{1 / (e + 1):.4f}} drift {{abs(e - 7) + 0.5}}')"
)
ROWS = "len(list(nbquiet.last().lines()))"


def test_a_cell_that_is_too_short_to_fold_is_untouched_and_is_the_last_run(new_kernel, stack):
    kernel = new_kernel(stack)
    kernel.check(f"import nbquiet\n{EPOCHS.format(200)}")
    short = kernel.check(EPOCHS.format(60))
    assert (short.kinds, short.stream().count("\n")) == (["stdout"], 60)
    assert kernel.value(ROWS) == 60
    kernel.check("print('no series: 3 files')")
    kernel.check("print(nbquiet.last().text()[:400])")
    assert kernel.value(ROWS) == 60
    assert kernel.check(f"{EPOCHS.format(9)}\n{ROWS}").visible.endswith("\n9\n")


def test_a_chosen_metric_leads_the_summary(shared_kernels):
    kernel = shared_kernels("newest")
    assert (
        "lowest 0.5, epoch 7"
        in kernel.check(f"%%quiet --metric drift:min\n{EPOCHS.format(99)}").visible
    )
    assert "write NAME:min or NAME:max" in kernel.run("%%quiet --metric drift\npass").visible
    assert "Quiet.metric" in kernel.run("%config Quiet.metric = 'drift:low'").visible
