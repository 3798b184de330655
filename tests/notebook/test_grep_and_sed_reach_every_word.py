"""`grep` finds any key that a notebook holds, and `sed` removes every copy."""

import json
import random
import re
import subprocess
import sys
import unicodedata

import nbformat
import pytest
from drivers.saving import all_held, log_of, outputs_of, restored, save

from nbquiet.cli import notebook_commands
from nbquiet.core.rules import Rules

TOKEN = "ghp_" + "wK3pQz8Lr2Vx7Tn5Bm9Yc4Hd6Fj1Gs0EuAoI"  # made up
KEYS = [TOKEN, "Tr0ub4dor&3-Xq", "kwyjibo.Zq@corp.example", "192.168.73.219", "CorrectHorseQz", "pa$$'Wq<rd"]  # fmt: skip
LINES = [
    "step {i} loss {x:.4f} key={key}",
    "WARNING:lib:retry {i} with {key} failed",
    "at step {i} we have {key} {x:.3f}",
    "\x1b[32m{i}\x1b[0m " + "padding " * 26 + "{key} " + "more " * 14 + "{x:.2f}",
    "10%\r{i} of them: [{key}, {key}, {key}, {key}, {key}]" + " and so on" * 12,
]


def stream(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


def copies_of(key, text):
    """Any sizeable part of the key, in any case, and with any digits."""
    parts = [
        part
        for part in re.findall(r"[A-Za-z]{6,}|[A-Za-z\d]{9}|\d+\.\d+\.\d+", key)
        if part != "example"
    ]
    return [part for part in parts if part.lower() in text.lower()]


def sed(folder, old, new):
    for path in folder.glob("a.ipynb*"):
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.parametrize("seed", range(40))
def test_after_clean_grep_finds_a_key_and_sed_removes_it(tmp_path, seed):
    rng = random.Random(seed)
    key, form = KEYS[seed % len(KEYS)], LINES[seed % len(LINES)]
    count, only = rng.choice([150, 900, 2000, 40_000 if seed < 8 else 400]), rng.choice([None, 77])
    text = "".join(
        form.format(i=i, x=rng.random(), key=key if only in (None, i) else "none") + "\n"
        for i in range(count)
    )
    path = save(tmp_path / "a.ipynb", [stream(text)])
    assert notebook_commands.clean(path, path, Rules()).has_changed
    assert (
        key.replace("<r", "&lt;r")
        in (held := "".join(p.read_text("utf-8") for p in tmp_path.glob("a.*")))
        or key in held
    )
    for spelling in (key, key.replace("<", "&lt;")):
        sed(tmp_path, spelling, "***")
    assert restored(path) == [[stream(text.replace(key, "***"))]]
    assert copies_of(key, all_held(nbformat.read(path, 4).cells[0].outputs)) == []


def test_a_kernels_running_and_saved_summaries_are_as_plain(kernel, tmp_path):
    running = kernel.start(f"""import os, time
for i in range(2000): print('step', i, 'loss', 1 / (i + 1), 'key', {TOKEN!r})
while not os.path.exists({str(tmp_path / "go")!r}): time.sleep(0.02)""")
    kernel.until(lambda: "step ~" in str(outputs_of(running)))
    midway = json.loads(json.dumps(outputs_of(running)).replace(TOKEN, "x"))
    assert copies_of(TOKEN, all_held(midway)) == []
    (tmp_path / "go").touch()
    path = save(tmp_path / "a.ipynb", kernel.finish(running))
    sed(tmp_path, TOKEN, "x")
    assert log_of(path) == kernel.text().replace(TOKEN, "x")
    assert copies_of(TOKEN, all_held(nbformat.read(path, 4).cells[0].outputs)) == []


def test_detect_secrets_finds_a_token_and_nothing_else(shared_kernels, tmp_path):
    def found(name, key):
        code = "import random\nfor i in range({}): print('step', i, random.random(), {!r} if i == 99 else 'ok')"
        kernel = shared_kernels("newest")
        cells = [kernel.check(code.format(count, key)) for count in (300, 5000)]
        path = save(
            tmp_path / name,
            *cells,
            [
                stream(
                    kernel.text() + "".join(f"step {i} {1 / (i + 3)} ok\n" for i in range(20_000))
                )
            ],
        )
        notebook_commands.clean(path, path, Rules())
        command = [
            sys.executable,
            "-Xutf8",  # On Windows it would skip a file that the code page cannot read.
            "-m",
            "detect_secrets",
            "scan",
            "--no-verify",
            name,
            f"{name}.nbquiet",
        ]
        report = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
        return {file: [each["type"] for each in all] for file, all in report["results"].items()}

    assert found("clean.ipynb", "nothing") == {}
    token = ["GitHub Token"]
    assert found("a.ipynb", TOKEN) == {"a.ipynb": token, "a.ipynb.nbquiet": token}


@pytest.mark.parametrize("count", [300, 3000])
def test_an_edit_never_blocks_restore_and_an_added_line_stays(tmp_path, count):
    text = "".join(f"étape {i} du café\n" for i in range(count))
    path = save(tmp_path / "a.ipynb", [stream(text)])
    notebook_commands.clean(path, path, Rules())
    path.write_text(unicodedata.normalize("NFD", path.read_text("utf-8")), "utf-8")
    notebook = nbformat.read(path, 4)
    outputs, added = notebook.cells[0].outputs, "mine … all mine\n⋮ 5 lines\n"
    outputs[0].text = outputs[0].text.replace("tape 1 ", "tape one ")
    outputs[-1].text += added
    nbformat.write(notebook, path)
    edited = unicodedata.normalize("NFD", text).replace("tape 1 ", "tape one ")
    assert restored(path) == [[stream(edited), stream(added)]]


def test_a_line_that_is_deleted_from_a_plain_summary_stays_deleted_and_is_named(tmp_path):
    text = "".join(f"step {i} is done\n" for i in range(600))
    path = save(tmp_path / "a.ipynb", [stream(text)])
    notebook_commands.clean(path, path, Rules())
    path.write_text(re.sub(".*step 77 is.*\n", "", path.read_text("utf-8")), "utf-8")
    assert "more or fewer than they were" in notebook_commands.restore(path, path).problems[0]
    assert nbformat.read(path, 4).cells[0].outputs == [
        stream(text.replace("step 77 is done\n", ""))
    ]
