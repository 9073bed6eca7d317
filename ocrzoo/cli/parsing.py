"""From the words of a command to its checked flags. A command declares those in a dataclass."""

import argparse
import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NoReturn, TypeVar

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.options import Field, checked, flag_of, option, options_of

_METAVARS = {"int": "N", "float": "X", "tuple": "LIST", "dict": "KEY=VALUE"}


@dataclasses.dataclass(frozen=True)
class CommandFlags:
    """The flags of every command. `given` holds those of its `sections`, as they were typed."""

    usage: ClassVar[str | None] = None
    epilog: ClassVar[str] = ""

    json: bool = option("print only JSON on standard output", False)
    given: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def sections(cls) -> Mapping[str, type]:
        """Dataclasses of further flags, which depend on the model, by their titles in the help."""
        return {}


Flags = TypeVar("Flags", bound=CommandFlags)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message} (see {self.prog} --help)")


def parse(name: str, kind: type[Flags], words: Sequence[str], summary: str | None = None) -> Flags:
    parser = make_parser(name, kind, summary)
    found, unknown = parser.parse_known_args(words)
    if unknown and unknown[0].startswith("--"):
        flag = unknown[0].partition("=")[0]
        raise SettingsError(f"unknown flag {flag}; {suggest(flag, parser._option_string_actions)}")
    values = vars(parser.parse_intermixed_args(words) if unknown else found)
    flags = checked(kind, {key: values.pop(key) for key in options_of(kind)})
    return dataclasses.replace(
        flags, given={k: one for k, one in values.items() if one is not None}
    )


def make_parser(name: str, kind: type[CommandFlags], summary: str | None) -> _Parser:
    parser = _Parser(
        f"ocrzoo {name}",
        kind.usage,
        summary,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # a new flag must never change what an old script means
    )
    seen, keys = set(), []
    for title, section in {"": kind, **kind.sections()}.items():
        group = parser.add_argument_group(title) if title else parser
        for key, field in options_of(section).items():
            if key in seen:
                continue
            seen.add(key)
            if "positional" in field.metadata:
                group.add_argument(key, **_argument(field))
            elif flag := flag_of(field):
                group.add_argument(flag, dest=key, **_argument(field))
            else:
                keys.append(f"  {key:22}{_argument(field)['help']}")
    parser.epilog = "\n".join([kind.epilog, *keys])
    return parser


def _argument(field: Field) -> dict[str, Any]:
    """The options of `add_argument`. Values stay text: `checked` converts them."""
    rules, default = field.metadata, field.default
    text = rules["help"] + "; repeatable" * ("repeatable" in rules)
    if isinstance(default, bool):
        return {"action": "store_const", "const": not default, "help": text}
    kind = re.split(r"\W", getattr(field.type, "__name__", str(field.type)))[0]
    metavar = "PATH" if "path" in rules else _METAVARS.get(kind, "TEXT")
    if "choices" in rules:
        metavar = "{" + ",".join(map(str, rules["choices"])) + "}"
    shown = ",".join(default) if isinstance(default, tuple) else default
    text += "" if shown in (None, "") else f" (default: {shown})"
    argument = {"help": text, "metavar": rules.get("metavar", metavar)}
    if "positional" in rules:
        counts = ("*", "+") if kind == "tuple" else ("?", None)
        return argument | {"nargs": counts["required" in rules]}
    if "repeatable" in rules:
        argument["action"] = "append"
    if "several" in rules:
        argument |= {"action": "extend", "nargs": "+"}
    return argument | {"required": "required" in rules}
