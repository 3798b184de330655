"""Save a kernel's messages as JupyterLab does, and see all that such a file holds."""

import copy
import json

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from nbquiet.cli import log_command, notebook_commands
from nbquiet.notebook import carriers
from nbquiet.packed_log.blocks import unpack


class _Text:
    """A stream output, which takes one character at a time."""

    def __init__(self, name):
        self.name, self.lines, self.line, self.cursor = name, [], [], 0

    def add(self, text):
        for character in text:
            if character == "\n":
                self.lines.append("".join(self.line) + "\n")
                self.line, self.cursor = [], 0
            elif character == "\r":
                self.cursor = 0
            elif character != "\b":
                self.line[self.cursor : self.cursor + 1] = character
                self.cursor += 1
            elif self.cursor:
                self.cursor -= 1
                del self.line[self.cursor : self.cursor + 2]

    def saved(self):
        return {"output_type": "stream", "name": self.name, "text": "".join(self.lines + self.line)}


def outputs_of(*results):
    """The first cell's outputs. The later ones may have updated its displays."""
    outputs, is_clear_due = [], False
    for result in results:
        for message in result.messages:
            kind, content = message["msg_type"], copy.deepcopy(message["content"])
            name = content.pop("transient", {}).get("display_id")
            for output in outputs if name else ():
                if isinstance(output, tuple) and output[0] == name:
                    output[1].update(data=content["data"], metadata=content["metadata"])
            if result is not results[0]:
                continue
            is_output = kind in ("stream", "display_data", "execute_result", "error")
            if kind == "clear_output" or (is_output and is_clear_due):
                is_clear_due = bool(content.get("wait"))
                outputs = outputs if is_clear_due else []
            if kind == "stream":
                if not outputs or getattr(outputs[-1], "name", "") != content["name"]:
                    outputs.append(_Text(content["name"]))
                outputs[-1].add(content["text"])
            elif is_output:
                outputs.append((name, {"output_type": kind, **content}))
    return [each.saved() if isinstance(each, _Text) else each[1] for each in outputs]


def save(path, *cells):
    """Each cell is a result, or a list of outputs."""
    lists = (cell if isinstance(cell, list) else outputs_of(cell) for cell in cells)
    notebook = new_notebook(cells=[new_code_cell(outputs=nbformat.from_dict(o)) for o in lists])
    nbformat.validate(notebook)
    nbformat.write(notebook, path)
    return path


def restored(path, *, is_running=False):
    """Each cell's outputs after `restore`, which leaves the file as it is."""
    report = notebook_commands.restore(path, target := path.with_stem("restored"))
    assert ["before it had ended" in each for each in report.problems] == [True] * is_running, (
        report
    )
    nbformat.validate(notebook := nbformat.read(target, 4))
    return [cell.outputs for cell in notebook.cells]


def log_of(path):
    problems = []
    text = "".join(log_command.notebook_text(path, None, problems))
    assert not problems, problems
    return text


def all_held(outputs):
    """The text of some outputs, with all that is packed in them unpacked."""
    texts = [carrier[2] for carrier in map(carriers.read, outputs) if carrier]
    texts += (output.get("data", {}).get("text/html", "") for output in outputs)
    blocks = [block for text in texts for block in unpack(text)]
    return json.dumps(outputs) + str([(block.lines, block.fields) for block in blocks])
