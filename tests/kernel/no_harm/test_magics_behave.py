"""The magics, the settings, and loading and unloading."""

import pytest

FLOOD = "for i in range(1000): print('step', i)"


def shown(result):
    return result.stream().count("\n")


@pytest.mark.parametrize(
    "cell",
    [
        "1 + 1",
        "1 + 1;",
        "import asyncio\nawait asyncio.sleep(0)\n'awaited'",
        "%%bash\necho one; echo two >&2",
        "!echo hello",
        "pwd",
        "from __future__ import annotations\nx = 3\nx",
    ],
)
def test_a_quiet_cell_behaves_as_without(kernel, cell):
    plain, quiet = kernel.run(cell), kernel.run("%%quiet\n" + cell)
    assert (quiet.status, sorted(quiet.kinds)) == (plain.status, sorted(plain.kinds))
    assert sorted(quiet.visible.split("\n")) == sorted(plain.visible.split("\n"))


def test_results_and_line_numbers_are_the_cells_own(kernel):
    count = kernel.check("%%quiet\n6 * 7").outputs[0]["execution_count"]
    assert kernel.value(f"Out[{count}]") == 42
    assert "----> 3 1 / 0" in kernel.run("%%quiet\nx = 1\n1 / 0").traceback


@pytest.mark.parametrize("magics", ["%%quiet\n%%time\n", "%%time\n%%quiet\n", "\n%%quiet  # why\n"])
def test_it_stacks_with_other_magics(kernel, magics):
    assert "996 ×" in kernel.check(magics + FLOOD).visible


def test_keep_mute_and_off(kernel):
    result = kernel.check("%%quiet --keep 'step 5\\d\\d$' --mute=9$\n" + FLOOD)
    assert result.stream().split("\n")[:-1] == [
        "step 0",
        *(f"step {i}" for i in range(500, 600)),
        "⋮ 357 lines",
        "step 996",
        "step 997",
        "step 998",
    ]
    assert "90 muted" in result.visible
    assert kernel.text().count("\n") == 1000
    assert kernel.check("%%quiet --off\n" + FLOOD).kinds == ["stdout"]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("%%quiet --kep x", "'--kep'"),
        ("%%quiet --keep (", "'('"),
        ("%%quiet --mute", "--mute"),
        ("%%quiet --keep 'a", "quotation"),
        ("%quiet loud", "'loud'"),
        ("%quiet mute [", "'['"),
        ("%quiet show nothing", "'nothing'"),
    ],
)
def test_bad_usage_is_one_line_and_the_body_does_not_run(kernel, line, named):
    result = kernel.run(f"{line}\nprint('ran')")
    assert result.status == "error"
    assert result.visible.startswith("UsageError: %")
    assert result.visible.count("\n") == 1
    assert named in result.visible


def test_the_context_manager_is_strict_for_its_block_only(kernel):
    result = kernel.check(
        f"import nbquiet\nwith nbquiet.quiet():\n    {FLOOD}\nfor i in range(50): print('after', i)"
    )
    assert (result.stream().count("step"), result.stream().count("after")) == (4, 50)


def test_help_explains_the_cell_magic(kernel):
    assert "--keep RE" in kernel.value("get_ipython().find_cell_magic('quiet').__doc__")
    assert kernel.check("%%quiet?").outputs == []  # help goes to the pager


def test_settings_and_the_line_magic(new_kernel, stack, tmp_path):
    kernel = new_kernel(stack)
    assert (
        "LookupError: nothing has been folded yet"
        in kernel.run("import nbquiet; nbquiet.last()").traceback
    )
    kernel.check("%quiet off")
    assert "auto mode is off" in kernel.check("%quiet").visible
    assert (shown(kernel.check(FLOOD)), shown(kernel.check("%%quiet\n" + FLOOD))) == (1000, 4)
    assert shown(kernel.check(f"with nbquiet.quiet():\n    {FLOOD}\n{FLOOD}")) == 1004
    kernel.check("%quiet on\n%config Quiet.plain_lines = 50\n%quiet keep step 7\\d{2}$")
    assert shown(kernel.check(FLOOD)) == 154
    for setting in ("embed_kb = -1", "keep = ['(']", "auto = 'perhaps'", "stal_seconds = 2"):
        assert setting.split()[0] in kernel.run(f"%config Quiet.{setting}").visible
    assert shown(kernel.check(FLOOD)) == 154
    stored = set((tmp_path / "journals").iterdir())
    kernel.check("%config Quiet.journal_dir = None\n%config Quiet.embed_kb = 0")
    assert "saved in the notebook" not in kernel.check(FLOOD).visible
    assert kernel.text().count("step") == 1000
    assert set((tmp_path / "journals").iterdir()) == stored


def test_help_fits_a_screen_and_names_every_option(shared_kernels):
    text = shared_kernels("newest").check("%quiet help").visible
    assert len(text.splitlines()) <= 24
    assert max(map(len, text.splitlines())) <= 88
    for option in "keep mute unkeep unmute list show --stop --keep-own --metric --off".split():
        assert option in text


def test_loading_twice_is_harmless_and_unloading_restores_everything(new_kernel, stack):
    kernel = new_kernel(stack, load=False)
    kernel.check("""import sys, threading
shell = get_ipython()
def state():
    return [sorted(set(vars(o)) & {"flush", "send", "_tee"}) for o in (sys.stdout, sys.stderr, shell.kernel.session, shell)] + [
        len(shell.input_transformers_cleanup), [len(c) for c in shell.events.callbacks.values()], shell.find_cell_magic("quiet") is None,
        [c for c in map(repr, shell.configurables) if "Quiet" in c], sorted(t.name for t in threading.enumerate()), getattr(sys.stdout.write, "__name__")]""")
    before = kernel.value("state()")
    for magic in ("%load_ext", "%load_ext", "%reload_ext"):
        kernel.check(f"{magic} nbquiet")
        assert shown(kernel.check(FLOOD)) == 5
    kernel.check("write = sys.stdout.write\nprint('before')\n%unload_ext nbquiet\nprint('after')")
    assert kernel.value("state()") == before
    assert kernel.check("for i in range(1000): write(f'old {i}\\n')").stream().count("old") == 1000
    assert (
        shown(kernel.check(f"import nbquiet\nwith nbquiet.quiet():\n    {FLOOD}\n{FLOOD}")) == 1004
    )
    assert kernel.value("state()") == before
    assert shown(kernel.check(f"%load_ext nbquiet\n{FLOOD}")) == 5


def test_show_gives_a_runs_own_view(kernel):
    kernel.check("%%quiet\nfor i in range(1000): print('step <b>', i)")
    (shown,), (own,) = (
        kernel.check(x).outputs for x in ("%quiet show -1", "__import__('nbquiet').last()")
    )
    assert shown["data"] == own["data"]
    assert "1,000 lines · finished\n  ▸ 996 ×  step <b> 996" in own["data"]["text/plain"]


def test_no_mute_rule_hides_what_the_magics_say(new_kernel, stack):
    kernel = new_kernel(stack)
    kernel.check("%quiet mute step")
    assert "mute: step\n" in kernel.check("%quiet").stream()
    assert "steps is no mute rule; these are: step" in kernel.run("%quiet unmute steps").visible
    assert "unknown option 'step'" in kernel.run("%%quiet step\npass").visible
    assert kernel.value("__import__('nbquiet').runs()") == []
    assert "1 muted" in kernel.check("print('step')").visible


def test_a_refused_setting_changes_nothing_even_after_a_reload(new_kernel, stack):
    kernel = new_kernel(stack)
    kernel.check("%config Quiet.embed_kb = 0")
    assert "embed_kb" in kernel.run("%config Quiet.embed_kb = '0kb'").visible
    assert "capital" in kernel.run("%config quiet.embed_kb = 5").visible
    assert kernel.check("%reload_ext nbquiet").visible == ""
    assert kernel.check("%config Quiet.embed_kb").visible == "0\n"


def test_a_rule_that_hides_an_error_is_named_with_the_command_that_removes_it(new_kernel):
    kernel, cell = new_kernel(), "print('ERROR: step 250 diverged'); print('step 9')"
    kernel.check("%quiet mute step \\d+\n%quiet mute other\n%quiet keep nine")
    seen = kernel.check(cell).visible
    assert "2 muted, with 1 error" in seen
    assert "other" not in seen
    kernel.check(seen[seen.index("%quiet unmute") :] + "%quiet unkeep 'nine'")
    assert kernel.check(cell).kinds == ["stdout"]
    assert kernel.check("%quiet").stream().splitlines()[1:-2] == ["mute: other"]


def test_a_keep_rule_on_a_flood_leaves_room_for_the_result(kernel):
    assert kernel.check(
        f"%%quiet --keep step\n{FLOOD.replace('1000', '5000')}\nprint('score 0.9')"
    ).visible.endswith("score 0.9\n")
