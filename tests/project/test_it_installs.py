"""It installs outside the checkout, in each way that the docs name."""

import os
import sys
import zipfile
from pathlib import Path

from drivers.kernel import start_kernel

ROOT = Path(__file__).parent.parent.parent


def check_it_folds(python, home):
    with start_kernel(python, home) as kernel:
        assert "9,995 ×" in kernel.check("for i in range(10_000): print('step', i)").visible
        assert "site-packages" in kernel.value("__import__('nbquiet').__file__")


def test_the_wheel_is_pure_and_upgrades_none_of_colabs_pins(clone, uv, python_of, tmp_path):
    uv("build", "--wheel", "--out-dir", tmp_path, clone)
    (wheel,) = tmp_path.glob("nbquiet-*-py3-none-any.whl")
    names = {
        f"nbquiet/{name}" for name in ("py.typed", "view/built/summary.js", "view/built/style.css")
    }
    assert names <= set(zipfile.ZipFile(wheel).namelist())
    python = tmp_path / "env" / "bin" / "python"
    uv("venv", "--python", python_of("colab"), tmp_path / "env")
    uv("pip", "install", "--python", python, "--group", f"{ROOT / 'pyproject.toml'}:colab")
    before = set(os.listdir(next(tmp_path.glob("env/lib/*/site-packages"))))
    uv("pip", "install", "--python", python, wheel)
    assert before < set(
        os.listdir(next(tmp_path.glob("env/lib/*/site-packages")))
    )  # their names hold versions
    check_it_folds(python, tmp_path)


def test_it_installs_from_a_git_url(clone, uv, tmp_path):
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", tmp_path / "env", f"git+{clone.as_uri()}", "ipykernel")
    check_it_folds(tmp_path / "env" / "bin" / "python", tmp_path)


def test_binders_files_install_it_and_open_the_tour(clone, uv, call, tmp_path):
    uv("venv", "--seed", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", tmp_path / "env", "-r", clone / "binder" / "requirements.txt")
    programs = tmp_path / "env" / "bin"
    env = {
        **os.environ,
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(tmp_path),
    }
    call(clone / "binder" / "postBuild", cwd=clone, env=env)
    assert "/lab/tree/notebooks/tour.ipynb" in call(
        programs / "jupyter-lab", "--show-config", env=env
    )
    call(programs / "python", "-c", "import nbquiet, pandas", env=env)


def test_the_pre_commit_hook_cleans_a_staged_notebook(clone, call, flooded, tmp_path):
    call("git", "init", cwd=tmp_path)
    call("git", "add", flooded, cwd=tmp_path)
    hook = [sys.executable, "-m", "pre_commit", "try-repo", clone, "nbquiet-clean"]
    assert "flooded.ipynb: folded 1 cell" in call(*hook, cwd=tmp_path, status=1)
    assert "9,995 lines folded" in flooded.read_text("utf-8")


def test_importing_is_light_and_needs_nothing_of_posix(call):
    script = """import os, sys
for name in ("fcntl", "resource", "termios", "pwd"): sys.modules[name] = None
del os.register_at_fork, os.fork, os.chown
import nbquiet
assert nbquiet.fold("a").text() == "a"
print(sorted({"IPython", "ipywidgets", "anywidget", "pandas", "nbformat", "click"} & set(sys.modules)), nbquiet.__all__)"""
    assert (
        call(sys.executable, "-c", script)
        == "[] ['Group', 'Run', 'fold', 'last', 'quiet', 'runs']\n"
    )
