"""`grep` finds any key that a notebook holds, and `sed` removes every copy."""

import html
import json
import random
import re
import string
import subprocess
import sys
import unicodedata
from urllib.parse import unquote

import nbformat
import pytest
from drivers.frontend import FakeKernel
from drivers.saving import all_held, log_of, outputs_of, restored, save

from nbquiet.cli import notebook_commands
from nbquiet.core.rules import Rules
from nbquiet.kernel.any_thread.compat import Host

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
    assert key in "".join(each.read_text("utf-8") for each in tmp_path.glob("a.*"))
    sed(tmp_path, key, "***")
    assert restored(path) == [[stream(text.replace(key, "***"))]]
    assert copies_of(key, all_held(nbformat.read(path, 4).cells[0].outputs)) == []


ALPHABETS = [string.digits, string.ascii_letters, string.punctuation + "ab", "<>&;-#!/ampltcopyx3", "é終×·…\x01\x7f%aZ"]  # fmt: skip


@pytest.mark.parametrize("seed", range(120))
def test_any_secret_is_found_wherever_it_is_on_stock_and_sed_leaves_no_copy(tmp_path, seed):
    rng, alphabet = random.Random(seed), ALPHABETS[seed % len(ALPHABETS)]
    count, kinds = rng.choice([130, 400, 3000]), rng.choice([1, 3, 3000])
    secrets = ["".join(rng.choices(alphabet, k=rng.randrange(9, 17))) for _ in range(kinds)]
    form = rng.choice([*LINES[:3], "account {key} has {i} items", "{i}: {key}"])
    lines = [form.format(i=i, x=rng.random(), key=secrets[i % kinds]) for i in range(count)]
    kernel = FakeKernel()
    result = kernel.begin(Host.LAB, strict=True)
    kernel.write(text := "".join(f"{line}\n" for line in lines))
    kernel.wait(1) if seed % 2 else kernel.end()
    held = save(path := tmp_path / "a.ipynb", result).read_text("utf-8")
    spelled = {each: json.dumps(each, ensure_ascii=False)[1:-1] for each in secrets[:count]}
    assert [each for each, spelling in spelled.items() if spelling not in held] == []
    for secret in {secrets[0], secrets[(count - 1) % kinds], secrets[(count - 4) % kinds]}:
        sed(tmp_path, spelled[secret], "REMOVED")
        text = text.replace(secret, "REMOVED")
        left = all_held(nbformat.read(path, 4).cells[0].outputs)
        as_read = html.unescape(re.sub(r"<[^<>]*>|\\\\", "", unquote(left)))
        assert secret not in left + as_read and spelled[secret] not in left
    assert restored(path, is_running=bool(seed % 2)) == [[stream(text)]]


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
        code = "import random; random.seed(1)\nfor i in range({}): print('step', i, random.random(), {!r} if i == 99 else 'ok')"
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
