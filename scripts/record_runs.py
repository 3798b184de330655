"""Runs the cells of `real_runs.py` in a stock kernel, and records each one's output for the tests.

    python scripts/record_runs.py [NAME ...]

It needs torch, keras, lightning, transformers, accelerate, scikit-learn, xgboost, lightgbm, catboost,
optuna, stable-baselines3, ipykernel and ipywidgets.
"""

import ast
import json
import lzma
import re
import sys
from pathlib import Path

from jupyter_client.manager import run_kernel
from real_runs import RUNS, SETUP

FOLDER = Path(__file__).parent.parent / "tests" / "fixtures" / "real_runs"
KINDS = ("stream", "display_data", "update_display_data", "clear_output", "comm_open", "comm_msg")


def record(client, name):
    messages = []

    def keep(message):
        if message["msg_type"] in KINDS:
            messages.append([message["msg_type"], message["content"]])

    reply = client.execute_interactive(
        f"ANSWER = {{}}\n{RUNS[name]}",
        output_hook=keep,
        user_expressions={"answer": "__import__('json').dumps(ANSWER)"},
    )["content"]
    if reply["status"] != "ok":
        raise RuntimeError(f"{name} failed: {reply['ename']}: {reply['evalue']}")
    answer = json.loads(ast.literal_eval(reply["user_expressions"]["answer"]["data"]["text/plain"]))
    text = json.dumps({"answer": answer, "messages": messages}).replace(sys.prefix, "/venv")
    text = re.sub(r"/tmp/\w+", "/project", text)
    (FOLDER / f"{name}.json.xz").write_bytes(lzma.compress(text.encode()))


def main():
    FOLDER.mkdir(exist_ok=True)
    with run_kernel() as client:
        client.execute_interactive(SETUP)
        for name in sys.argv[1:] or RUNS:
            print(name, flush=True)
            record(client, name)


if __name__ == "__main__":
    main()
