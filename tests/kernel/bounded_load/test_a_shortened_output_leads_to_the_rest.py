"""A widget or an updated display that is past the ceiling keeps its ends, and the rest can be read."""

PAGES = """import nbquiet; from nbquiet.run import index_of; from nbquiet.view.log_pages import LogPages
def pages(): return LogPages(index_of(nbquiet.last()))"""
LONG = "{'text/plain': '\\n'.join(f'row {n}' for n in range(3000))}"


def test_a_widget_keeps_a_long_displays_ends_and_what_follows_it(shared_kernels):
    kernel = shared_kernels("newest")
    code = f"import ipywidgets\nwith ipywidgets.Output(): display({LONG}, raw=True); print('total')"
    visible = kernel.check(code).visible
    assert all(text in visible for text in ("row 0\n", "row 2999\n", "%quiet show r", "total"))
    assert "row 1500\n" in kernel.text()


def test_an_update_that_is_too_long_can_be_read(shared_kernels):
    kernel = shared_kernels("newest")
    visible = kernel.check(f"display(1, display_id=True).update({LONG}, raw=True)").visible
    assert all(text in visible for text in ("row 2999\n", "%quiet show r"))
    kernel.check(PAGES)
    assert "row 1500" in str(kernel.value("pages().figure(0)"))


def test_a_runs_view_gives_each_figure_its_own_caption_and_metadata(shared_kernels):
    kernel = shared_kernels("newest")
    kernel.check(f"""{PAGES}
for n in range(250):
    print(f"Figure {{n}}:"); display({{"image/png": f"A{{n:03}}"}}, metadata={{"width": n}}, raw=True)""")
    assert kernel.value("pages().figures()[117]['caption']") == ["Figure 117:"]
    shown = kernel.value("pages().figure(118)")
    assert (shown["data"], shown["metadata"]) == ({"image/png": "A117"}, {"width": 117})
