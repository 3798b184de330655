"""`clean` takes out of a side file the logs that no notebook needs, and loses none of them."""

import shutil

import nbformat
import pytest
from drivers.saving import restored, save

from nbquiet.cli.notebook_commands import clean, pack, restore
from nbquiet.core.rules import Rule, Rules


def flood(name):
    text = "".join(f"{name} shard_{i:05}.tar\n" for i in range(9000))
    return [{"output_type": "stream", "name": "stdout", "text": text}]


@pytest.fixture
def cleared(tmp_path):
    """A cleaned notebook whose first cell has been cleared since, and its bytes from before that."""
    path = save(tmp_path / "a.ipynb", flood("secret"), flood("public"))
    clean(path, path, Rules())
    before, notebook = path.read_bytes(), nbformat.read(path, 4)
    notebook.cells[0].outputs = []
    nbformat.write(notebook, path)
    return path, path.with_name("a.ipynb.nbquiet"), before


def test_a_cleared_cells_log_leaves_and_another_branch_still_finds_it(cleared):
    path, side_file, other_branch = cleared
    assert clean(path, None, Rules()).has_changed and "secret" in side_file.read_text()
    assert "moved 1 unused log" in clean(path, path, Rules()).said
    assert "secret" not in side_file.read_text()
    assert restored(path) == [[], flood("public")]
    path.write_bytes(other_branch)
    assert restored(path) == [flood("secret"), flood("public")]
    clean(path, path, Rules())
    assert "secret" in side_file.read_text()


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_log_stays_while_a_neighbour_needs_it_or_cannot_be_read(cleared, is_readable):
    path, side_file, before = cleared
    path.with_name("copy.ipynb").write_bytes(before if is_readable else b"<<<<<<< HEAD")
    assert not clean(path, path, Rules()).has_changed
    assert "secret" in side_file.read_text()


def test_two_copies_are_cleaned_to_the_same_bytes(tmp_path):
    (tmp_path / "other").mkdir()
    first = save(tmp_path / "a.ipynb", flood("one"), [{**flood("two")[0], "text": "a 1\n" * 300}])
    second = shutil.copy(first, tmp_path / "other" / "a.ipynb")
    for path in (first, second):
        clean(path, path, Rules())
    for name in ("a.ipynb", "a.ipynb.nbquiet"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "other" / name).read_bytes()


def test_restore_keeps_mixed_line_ends(tmp_path):
    path = save(tmp_path / "a.ipynb", [{**flood("a")[0], "text": "step 1\n" * 300}], flood("b"))
    lines = path.read_bytes().splitlines()
    path.write_bytes(mixed := b"\n".join(x + b"\r" * (at % 3 == 1) for at, x in enumerate(lines)))
    assert clean(path, path, Rules()).has_changed
    restore(path, path)
    assert path.read_bytes() == mixed


def test_pack_follows_a_projects_mute_rule(tmp_path):
    outputs = [{**flood("a")[0], "text": "heartbeat\n" + flood("a")[0]["text"]}]
    path, rules = save(tmp_path / "a.ipynb", outputs), Rules(hide=(Rule("^heartbeat"),))
    clean(path, path, rules)
    pack(path, path, rules)
    assert "heartbeat" not in "".join(
        o.get("text", "") for o in nbformat.read(path, 4).cells[0].outputs
    )
    assert restored(path) == [outputs]
