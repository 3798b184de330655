"""Loading works beside other tools, or undoes itself and says why."""

import pytest

FLOOD = "for i in range(1000): print('step', i)"
LOAD = "%load_ext nbquiet"
WRAPPERS = {
    "colorama": "import colorama; colorama.init(strip=True)",
    "a patch on write, as wandb's": "import sys; sys.stdout.write = (lambda write: lambda s: write(s))(sys.stdout.write)",
    "a tee": "import sys\nclass Tee:\n    inner = sys.stdout\n    def write(self, s): return self.inner.write(s)\n    def flush(self): self.inner.flush()\n    def set_parent(self, p): self.inner.set_parent(p)\nsys.stdout = Tee()",
    "rich": "import sys, rich.console, rich.file_proxy; sys.stdout = rich.file_proxy.FileProxy(rich.console.Console(file=sys.stdout, force_jupyter=False, color_system=None), sys.stdout)",
    "wurlitzer": "%load_ext wurlitzer",
}  # fmt: skip
STATE = """[sorted(set(vars(o)) & {"flush", "send", "_tee"}) for o in (sys.stdout, shell.kernel.session, shell)] + [
    [len(c) for c in shell.events.callbacks.values()], threading.active_count()]"""


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("tool", WRAPPERS)
def test_it_folds_beside_a_tool_that_wraps_the_streams(new_kernel, tool, is_first):
    stacks = ["newest", "ipython8", "colab"]
    kernel = new_kernel(stacks[(list(WRAPPERS).index(tool) + is_first) % 3], load=False)
    for cell in (LOAD, WRAPPERS[tool])[:: 1 if is_first else -1]:
        assert kernel.check(cell).visible == ""
    assert "995 ×" in kernel.check(FLOOD).visible
    kernel.check("%unload_ext nbquiet")
    assert kernel.check(FLOOD).stream().count("step") == 1000


def test_it_can_be_loaded_under_capture(new_kernel, stack):
    kernel = new_kernel(stack, load=False)
    kernel.check(f"%%capture\n{LOAD}")
    assert "995 ×" in kernel.check(FLOOD).visible


BREAKS = {
    "no threads, as in JupyterLite": "mock.patch('threading.Thread.start', side_effect=RuntimeError('no new thread'))",
    "other streams, as in xeus-python": "mock.patch.dict(sys.modules, {'ipykernel.iostream': None})",
    "a fault half way": "mock.patch('nbquiet.kernel.io_thread.ForkedChildren.hook', side_effect=TypeError('odd'))",
}  # fmt: skip


@pytest.mark.parametrize("cause", BREAKS)
def test_a_load_that_fails_undoes_itself_and_the_users_code_runs(new_kernel, cause):
    kernel = new_kernel(load=False)
    kernel.check("import nbquiet, sys, threading; from unittest import mock; shell = get_ipython()")
    before = kernel.value(STATE)
    for code in (LOAD, "with nbquiet.quiet(): print('ran')"):
        result = kernel.check(f"with {BREAKS[cause]}:\n    {code}")
        (notice,) = result.stream("stderr").splitlines()
        assert notice.startswith("nbquiet is off, and output is left as it is: ")
    assert (result.stream(), kernel.value(STATE)) == ("ran\n", before)
    assert kernel.check(f"%%quiet\n{FLOOD}").stream().count("step") == 1000
    kernel.check("%reload_ext nbquiet")
    assert "995 ×" in kernel.check(FLOOD).visible


@pytest.mark.every_stack
def test_no_other_setting_overrides_enable(new_kernel, stack, tmp_path):
    from nbquiet.cli import enable_command

    profile = tmp_path / "ipython" / "profile_default"
    enable_command.set_enabled(profile / "ipython_config.py", True)
    (profile / "ipython_kernel_config.py").write_text(
        "c.IPKernelApp.extensions = c.InteractiveShellApp.extensions = c.IPKernelApp.extra_extensions = ['rich']"
    )
    assert "996 ×" in new_kernel(stack, load=False).check(f"%%quiet\n{FLOOD}").visible
