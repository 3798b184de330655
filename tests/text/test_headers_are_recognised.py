"""A log record is known by its header, and nothing else is taken for one."""

import pytest

from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.lines.line import Line


@pytest.mark.parametrize(
    ("text", "level", "logger"),
    [
        ("INFO:trainer:the message", 20, "trainer"),
        ("WARNING:a.b:the message", 30, "a.b"),
        ("INFO the message", 20, ""),
        ("ERROR: the message", 40, ""),
        ("warning: the message", 30, ""),
        ("2024-03-01 10:00:00,123 INFO the message", 20, ""),
        ("2024-03-01 10:00:00,123 - trainer - DEBUG - the message", 10, "trainer"),
        ("03/01/2024 10:00:00 - INFO - __main__ - the message", 20, "__main__"),
        ("trainer - WARNING - the message", 30, "trainer"),
        ("[2024-03-01 10:00:00,123][hydra][INFO] - the message", 20, ""),
        (
            "[2024-03-01 10:00:00,123] [INFO] [logging.py:96:log_dist] [Rank 0] the message",
            20,
            "deepspeed",
        ),
        ("DEBUG:urllib3.connectionpool:the message", 10, "urllib3.connectionpool"),
        ("wandb: ERROR the message", 40, "wandb"),
        ("\x1b[38:5:196mERROR\x1b[0m the message", 40, ""),
        ("[10:00:00] WARNING  the message", 30, ""),
        ("           ERROR    the message", 40, ""),
        ("[04/12 20:39:46 d2.engine]: the message", 20, "d2.engine"),
        ("fit:  10%|#   | 1/10 [00:06<01:01,  6.83s/it]INFO:app:the message", 20, "app"),
        ("algo-1-abc_1  | the message", 20, "algo-1-abc_1"),
        ("[INFO|trainer.py:1721] 2024-03-01 10:00:00,123 >> the message", 20, "trainer.py"),
        ("I0301 10:00:00.123456 140230 estimator.py:209] the message", 20, "absl"),
        ("W0000 00:00:1709287200.123456    7146 op_kernel.cc:1910] the message", 30, "absl"),
        ("2024-03-01 10:00:00.123456: E tensorflow/core/a.cc:80] the message", 40, "tensorflow"),
        ("24/03/01 10:00:00 WARN storage.BlockManager: the message", 30, "storage.BlockManager"),
        (
            "2024-03-01 10:00:00,123 INFO [main] org.apache.Client: the message",
            20,
            "org.apache.Client",
        ),
        ("Mar  1 10:00:00 box sshd[242]: the message", 20, "sshd"),
        ("[Fri Mar 01 10:00:00 2024] [error] the message", 40, ""),
        ("03-01 10:00:00.123  2227  2227 D TextView: the message", 10, "TextView"),
        ("[LightGBM] [Warning] the message", 30, "LightGBM"),
        ("[I 2024-03-01 10:00:00,123] the message", 20, "optuna"),
        ("2024-03-01 10:00:00.123 | SUCCESS  | app.train:main:12 - the message", 20, "app.train"),
        (
            "\x1b[32m2024-03-01 10:00:00\x1b[0m | \x1b[31mERROR\x1b[0m | app.io:load:3 - the message",
            40,
            "app.io",
        ),
        ("(Worker pid=4242) INFO:trainer:the message", 20, "trainer"),
        ("[rank3]: W0301 10:00:00.123456 140230 run.py:20] the message", 30, "absl"),
        ("web-1  | INFO:server:the message", 20, "server"),
    ],
)
def test_header_is_found(text, level, logger):
    line = Line(text.encode())
    assert (line.level, line.logger, line.words) == (level, logger, ("the", "message"))


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ('{"time": 17, "level": "warning", "msg": "slow"}', 30),
        ('time="2024-03-01" level=error msg="broken"', 40),
        (r"C:\py\lib\x.py:12: FutureWarning: it will change", 30),
    ],
)
def test_structured_lines_and_python_warnings_have_levels(text, level):
    assert Line(text.encode()).level == level


@pytest.mark.parametrize(
    "text",
    [
        "The INFO level is the default.",
        "INFO is the default level.",
        "mean squared error: 0.031",
        "Error: 0.031",
        "Error rate fell after the change",
        "Warning signs were there all along",
        "INFO       120",
        "ERROR    disk    5    open",
        "3  2024-03-01 10:00:00  ERROR  disk full",
        "| 2024-03-01 | ERROR | disk full |",
        "2024-03-01 10:00:00,ERROR,disk full",
        "['INFO', 'ERROR']",
        "{'level': 'INFO', 'count': 3}",
        "status: ERROR",
    ],
)
def test_prose_and_tables_are_not_logs(text):
    assert Line(text.encode()).kind is Kind.PLAIN


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Gradient overflow.  Skipping step, loss scaler 0 reducing loss scale to 8.0", Kind.SPAM),
        (
            "[2024-03-01 10:00:00,1] [INFO] [stage.py:1:step] [deepspeed] OVERFLOW! Rank 0 Skipping step.",
            Kind.SPAM,
        ),
        ("Setting `pad_token_id` to `eos_token_id`:2 for open-end generation.", Kind.SPAM),
        ("[LightGBM] [Warning] No further splits", Kind.SPAM),
        ("10:00:00 - cmdstanpy - INFO - Chain [1] start processing", Kind.CHATTER),
        ("Requirement already satisfied: six in /usr/lib (1.16.0)", Kind.CHATTER),
        ("Solving environment: done", Kind.CHATTER),
        ("Setting up libfoo:amd64 (1.2-3) ...", Kind.CHATTER),
        (
            "  1050K .......... .......... .......... .......... ..........  4% 1.39M 5s",
            Kind.CHATTER,
        ),
        (
            "     ---------------------------------------- 1.2/1.2 MB 3.1 MB/s eta 0:00:00",
            Kind.CHATTER,
        ),
        ("     |################################| 2.9MB 57.7MB/s", Kind.CHATTER),
        ("[2024-03-01 10:00:00,1] [INFO] [timer.py:199:stop] epoch=0/micro_step=10", Kind.CHATTER),
        ("0f6c875a5369: Pull complete", Kind.CHATTER),
        ("  inflating: data/a.png", Kind.CHATTER),
        ("ERROR:tensorflow:it broke", Kind.PROBLEM),
        ("INFO:root:epoch 3", Kind.PLAIN),
        ("Collecting data...", Kind.PLAIN),
        ("Setting up the model ...", Kind.PLAIN),
        ("Successfully installed six-1.16.0", Kind.PLAIN),
    ],
)
def test_known_tools(text, kind):
    assert Line(text.encode()).kind is kind
