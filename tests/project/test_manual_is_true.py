"""The notebooks and the docs' examples run as written."""

import os
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from nbquiet.kernel.cell_thread.config import Quiet

ROOT = Path(__file__).parent.parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "tour",
            [
                "29,999 ×",
                "target size (1, 4)",
                "lowest 0.1762, epoch 57",
                "step 240 loss nan",
                "✗ failed",
                "246 figures folded",
                "frames in pandas",
            ],
        ),
        ("colab", ["99,999 ×", "log saved in the notebook"]),
        (
            "tensorflow",
            [
                "58 ×  Epoch 59/60",
                "119 ×  warning  Gradient overflow",
                "image/png",
                "frames in keras, tensorflow",
            ],
        ),
    ],
)
@pytest.mark.slow
def test_the_notebooks_run(name, expected, tmp_path):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    assert (ROOT / "notebooks" / f"{name}.ipynb").stat().st_size < 200_000
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.validate(notebook)
    assert [
        text
        for text in expected
        if text not in str([cell.get("outputs") for cell in notebook.cells])
    ] == []


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/reference.md"])
@pytest.mark.slow
def test_python_examples_run_and_show_what_the_page_says(new_kernel, page):
    kernel, text, results = new_kernel(load=False), (ROOT / page).read_text("utf-8"), []
    for code, shown in re.findall(r"(?s)```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", text):
        results.append(result := kernel.run(code))
        assert result.status == ("error" if "--stop" in code else "ok"), result.traceback
        assert not result.stream("stderr")
        if shown:  # Only a summary's text form has this advice.
            assert (
                re.sub(r" · read it with nbquiet log \w+", "", result.visible).split()
                == shown.split()
            )
    assert any(result.snapshots for result in results)


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/cli.md"])
@pytest.mark.slow
def test_shell_examples_run(call, flooded, tmp_path, page):
    flooded.rename(tmp_path / "train.ipynb")
    (tmp_path / "train.py").write_text("for i in range(1000): print('step', i)")
    (tmp_path / "train.log").write_text("epoch 7\nheartbeat\n" * 50)
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = "".join(block for block in blocks(page, "sh") if "pip install" not in block)
    call("git", "init", "-q", cwd=tmp_path)
    printed = call("bash", "-eo", "pipefail", "-c", script, cwd=tmp_path, env=env)
    assert "996 lines folded" in printed or "nbquiet fold" not in script
    assert "train.ipynb: folded 1 cell" in printed
    if "nbconvert" in script:
        exported = (tmp_path / "original.html").read_text("utf-8")
        assert "9,995 lines folded" in exported
        assert "step 5000 " not in exported


def test_the_manual_stays_short():
    words = {
        page.name: len(page.read_text("utf-8").split()) for page in (ROOT / "docs").glob("*.md")
    }
    assert words["guide.md"] <= 2000
    assert sum(words.values()) <= 8000


def test_the_settings_table_is_complete_and_right():
    table = dict(
        re.findall(
            r"^\| `(\w+)` \| (?:`(.*?)`|see below) \|",
            (ROOT / "docs/reference.md").read_text("utf-8"),
            re.MULTILINE,
        )
    )
    settings = Quiet()
    assert table == {
        name: repr(getattr(settings, name)) for name in settings.trait_names(config=True)
    } | {"journal_dir": ""}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
        headings = (
            re.findall("(?m)^#+ (.*)", (page.parent / target).read_text("utf-8")) if anchor else []
        )
        anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors
