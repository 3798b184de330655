"""What is known about particular tools' messages. Add a tool here, as a row of data."""

from __future__ import annotations

import enum
import re
from typing import NamedTuple

NO_LEVEL, DEBUG, INFO, WARNING, ERROR = 0, 10, 20, 30, 40


class Kind(enum.Enum):
    """What sort of text a record is. The policy has one rule for each."""

    PLAIN = enum.auto()
    CHATTER = enum.auto()  # A known tool says what it is doing.
    SPAM = enum.auto()  # A known tool repeats a warning.
    INFO = enum.auto()  # The record is any other at the level INFO or DEBUG.
    PROBLEM = enum.auto()  # The record is any other warning or error.


class KnownMessage(NamedTuple):
    """`regex` matches the start of a message. With a `pattern`, all matches are one group."""

    tool: str
    kind: Kind
    regex: str
    pattern: str = ""


# Wording that a user's own print could share is marked INFO, which short cells leave alone.
MESSAGES = (
    KnownMessage("apex", Kind.SPAM, r"Gradient overflow\. +Skipping step"),
    KnownMessage("deepspeed", Kind.SPAM, r".{0,60}OVERFLOW! Rank \d+ Skipping step"),
    KnownMessage("deepspeed", Kind.SPAM, r".{0,20}(?:fp\d+ dynamic loss scale overflow|Grad overflow on)"),
    KnownMessage("transformers", Kind.SPAM, r"Setting `pad_token_id` to `eos_token_id`"),
    KnownMessage("transformers", Kind.SPAM, r"The attention mask (?:and the pad token id were|is) not set"),
    KnownMessage("transformers", Kind.SPAM, r"Both `max_new_tokens` \(=\d+\) and `max_length`"),
    KnownMessage("transformers", Kind.SPAM, r"huggingface/tokenizers: The current process just got"),
    KnownMessage("transformers", Kind.CHATTER, r"loading (?:configuration|weights) file |loading file \S+ from"),
    KnownMessage("transformers", Kind.CHATTER, r"(?:Configuration|Model weights|tokenizer config file|Special tokens file) saved in "),
    KnownMessage("transformers", Kind.CHATTER, r"(?:Model|Generate) config \w+ \{$"),
    KnownMessage("tensorflow", Kind.SPAM, r"From .{1,300}:\d+: .{1,400} (?:is|are) deprecated", "From <path>: <*> is deprecated"),
    KnownMessage("pip", Kind.CHATTER, r" *Requirement already (?:satisfied|up-to-date): ", "Requirement already satisfied: <*>"),
    KnownMessage("pip", Kind.CHATTER, r" *Collecting \S+(?:[<>=!~]=?\d\S*| \(from .*\))\s*$", "Collecting <*>"),
    KnownMessage("pip", Kind.INFO, r" *Collecting [\w\[\],.+:/@-]*[\w\]]\s*$", "Collecting <*>"),
    KnownMessage("pip", Kind.INFO, r" *Processing \S+\.whl(?: \(from .*\))?$", "Processing <path>"),
    KnownMessage("pip", Kind.CHATTER, r" *(?:Downloading|Using cached) \S+ \([\d.]+ ?(?:[kMG]B|bytes)\)", "Downloading <*> (<n>)"),
    KnownMessage("pip", Kind.CHATTER, r" +(?:\|[█▏▎▍▌▋▊▉# ]{20,}\||[━╸╺-][━╸╺ -]{20,}) +[\d./]+ ?(?:[kMG]B|bytes)", "<bar> <n>"),
    KnownMessage("pip", Kind.CHATTER, r" *(?:Building (?:wheel|editable) for|Created wheel for|Stored in directory:) ", "Building wheel for <*>"),
    KnownMessage("pip", Kind.CHATTER, r" +(?:Attempting uninstall:|Found existing installation:|Successfully uninstalled|Uninstalling \S+:) ?", "Uninstalling <*>"),
    KnownMessage("pip", Kind.CHATTER, r" +(?:Preparing (?:\w+ )?metadata|Installing (?:build|backend) dependencies|Getting requirements to)"),
    KnownMessage("pip", Kind.CHATTER, r"Looking in (?:indexes|links): |(?:Installing|Building wheels for) collected packages: "),
    KnownMessage("conda", Kind.CHATTER, r"Collecting package metadata|Solving environment:|(?:Preparing|Verifying|Executing) transaction:"),
    KnownMessage("conda", Kind.CHATTER, r"\S+ *\| [\d.]+ [KMG]?B +\| [#\d ]+\| +\d+%", "<*> | <n> | <bar>"),
    KnownMessage("conda", Kind.INFO, r"  \S+ +[\w/-]+/(?:noarch|(?:linux|osx|win)-\w+)::\S+\s*$", "<*> <channel>::<*>"),
    KnownMessage("apt", Kind.CHATTER, r"(?:Get|Hit|Ign):\d+ \w+:", "Get:<n> <url> <*>"),
    KnownMessage("apt", Kind.CHATTER, r"Selecting previously unselected package |Preparing to unpack \.", "Preparing to unpack <*>"),
    KnownMessage("apt", Kind.CHATTER, r"(?:Unpacking|Setting up|Processing triggers for) \S+ \(\d\S*\) (?:over \S+ )?\.\.\.", "Setting up <*> (<n>) ..."),
    KnownMessage("apt", Kind.CHATTER, r"\(Reading database \.\.\.|Reading (?:package lists|state information)\.\.\.|Building dependency tree|update-alternatives: using "),
    KnownMessage("wget", Kind.CHATTER, r" *\d+K[ .,]{40,}", "<n>K <bar> <n>"),
    KnownMessage("wget", Kind.CHATTER, r"--\d+-\d+-\d+ \d+:\d+:\d+-- |Resolving \S+ \(\S+\)\.\.\. [\da-f]+[.:]|Connecting to \S+ \(\S+\)\|.*connected\."),
    KnownMessage("wget", Kind.CHATTER, r"HTTP request sent, awaiting response\.\.\. \d+ (?:OK|Found|Moved)|Length: \d+ (?:\(\S+\) )?\[|Saving to: [‘'`]|Reusing existing connection to "),
    KnownMessage("unzip", Kind.CHATTER, r" +(?:inflating|extracting|creating): \S", "inflating: <path>"),
    KnownMessage("zip", Kind.CHATTER, r" *(?:adding|updating): .+ \((?:deflated|stored) \d+%\)", "adding: <path>"),
    KnownMessage("git", Kind.CHATTER, r"remote: (?:Enumerating|Counting|Compressing|Total) |(?:Receiving|Unpacking) objects: |Resolving deltas: "),
    KnownMessage("docker", Kind.CHATTER, r"[\da-f]{12}: (?:Pulling fs layer|Waiting|Verifying Checksum|Download complete|Pull complete|Already exists|Preparing|Pushed|Layer already exists)", "<id>: <*>"),
    KnownMessage("sklearn", Kind.INFO, r"\[CV(?: \d+/\d+)?(?:; \d+/\d+)?\] "),
)  # fmt: skip

# Their INFO is chatter and their warnings are spam. Names match without case, up to the first dot.
NOISY_LOGGERS = frozenset(
    {
        "absl",
        "cmdstanpy",
        "deepspeed",
        "lightgbm",
        "optuna",
        "prophet",
        "tensorflow",
        "transformers",
        "wandb",
    }
)
OWN_LOGGERS = frozenset({"root", "__main__"})
# They write to stdout and never indent a second line, so what follows them is the user's.
ONE_LINE_LOGGERS = frozenset({"lightgbm"})

# Lines that belong to the log record before them, though nothing in their form says so.
FOLLOWERS = re.compile(
    r"Instructions for updating:"
    r"|To enable (?:them|the following instructions)"
    r"|You can set `force_(?:col|row)_wise=true`"
    r"|And if memory is not enough, you can set"
    r"|Skipping registering GPU devices"
    r"|To disable this warning, you can either:"
)

# A tool may put its name in brackets before a message.
_ANY_MESSAGE = re.compile(
    r"(?:\[\w+\] )?(?:"
    + "|".join(f"(?P<m{n}>{each.regex})" for n, each in enumerate(MESSAGES))
    + ")"
)


def known_message(text: str) -> KnownMessage | None:
    match = _ANY_MESSAGE.match(text)
    return MESSAGES[int(match.lastgroup[1:])] if match and match.lastgroup else None
