"""`[tool.nbquiet]` counts, the user's own choice wins, and a cloned file can drop nothing."""

import pytest
from drivers.saving import restored, save

from nbquiet import project_settings

BEATS = "for i in range(5): print('result', 'abcde'[i]); print('heartbeat', i)"


def test_its_mute_rule_hides_lines_that_the_notebook_still_holds(new_kernel, stack, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.nbquiet]\nmute = ["^heart"]\nrepeats = 3')
    kernel = new_kernel(stack)
    result = kernel.check(BEATS)
    assert result.stream() == "".join(f"result {name}\n" for name in "abcde")
    assert "A mute rule in pyproject.toml hides lines" in result.visible
    ((output,),) = restored(save(tmp_path / "a.ipynb", result))
    assert "".join(output["text"]).count("heartbeat") == 5
    assert "mute: ^heart (from pyproject.toml)" in kernel.check("%quiet").visible
    assert "5 muted" in kernel.check(f"%quiet mute ^heart\n{BEATS}").visible
    kernel.check("%config Quiet.mute = []")
    assert kernel.check(BEATS).stream().count("heartbeat") == 5
    assert kernel.check("%config Quiet.repeats").visible == "3\n"


def test_the_users_own_configuration_wins_and_a_wrong_key_is_named_once(new_kernel, tmp_path):
    settings = "repeats = 3\nplain_lines = 7\nembed_kb = 0"
    (tmp_path / "pyproject.toml").write_text(f"[tool.nbquiet]\n{settings}")
    kernel = new_kernel(load=False)
    said = kernel.check("get_ipython().config.Quiet.repeats = 2\n%load_ext nbquiet").visible
    assert (said.count("\n"), "pyproject.toml: tool.nbquiet.embed_kb is ignored" in said) == (
        1,
        True,
    )
    values = [kernel.check(f"%config Quiet.{name}").visible for name in ("repeats", "plain_lines", "embed_kb")]  # fmt: skip
    assert values == ["2\n", "7\n", "8000\n"]


def test_the_command_line_reads_it(nbquiet, tmp_path):
    (tmp_path / "pyproject.toml").write_text('\ufeff[tool.nbquiet]\r\nmute = ["beat"]', "utf-8")
    assert nbquiet("fold", input="a\nheartbeat\nb\n").stdout.startswith("a\nb\n▾ 1 line")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("journal_dir = '/'", "journal_dir is ignored: only your own"),
        ("max-lines = 5", "max-lines is ignored: there is no such setting"),
        ("max_lines = 0", "max_lines is ignored: it must be at least 1"),
        ("max_lines = true", "it must be a whole number"),
        ("stall_seconds = nan", "it must be at least 0"),
        ("mute = 'a'", "it must be a list of strings"),
        ("mute = ['(']", "is not a regular expression"),
        ("metric = 'drift'", "write NAME:min or NAME:max"),
        ("auto = ", "pyproject.toml is ignored: Invalid value"),
    ],
)
def test_a_wrong_file_or_key_gets_one_message(tmp_path, text, problem):
    (tmp_path / "pyproject.toml").write_text(f"[tool.nbquiet]\n{text}\n")
    (tmp_path / "deep").mkdir()
    project = project_settings.read(project_settings.nearest(tmp_path / "deep"))
    (said,) = project.problems
    assert (project.values, problem in said, "pyproject.toml" in said) == ({}, True, True)
