"""Plays a recorded run of a real library back, inside a kernel. `scripts/record_runs.py` made them."""

import json
import lzma
import sys
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "fixtures" / "real_runs"
NAMES = sorted(path.name.removesuffix(".json.xz") for path in FOLDER.iterdir())
WIDGET = "application/vnd.jupyter.widget-view+json"


def recorded(name):
    return json.loads(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()))


def cell_for(name):
    return f"import runpy; runpy.run_path({__file__!r})['play']({name!r})"


def play(name):
    from IPython.display import clear_output, display

    widgets = {}
    for kind, content in recorded(name)["messages"]:
        if kind == "stream":
            print(content["text"], end="", file=getattr(sys, content["name"]), flush=True)
        elif kind == "clear_output":
            clear_output(**content)
        elif kind.startswith("comm"):
            _change_widget(widgets, content["comm_id"], content["data"].get("state", {}))
        elif view := content["data"].get(WIDGET):
            display(widgets[view["model_id"]])
        else:
            is_update = kind == "update_display_data"
            display(content["data"], raw=True, update=is_update, **content["transient"])


def _change_widget(widgets, name, state):
    import ipywidgets

    if model := state.get("_model_name", "").removesuffix("Model"):
        if model in ("HTML", "FloatProgress", "HBox", "Output"):
            children = [
                widgets[each.removeprefix("IPY_MODEL_")] for each in state.get("children", ())
            ]
            widgets[name] = getattr(ipywidgets, model)(*[children] if children else [])
    elif name in widgets and "msg_id" in state:
        (widgets[name].__enter__() if state["msg_id"] else widgets[name].__exit__(None, None, None))
    if name in widgets:
        for trait in ("max", "value", "bar_style"):
            if trait in state:
                setattr(widgets[name], trait, state[trait])
