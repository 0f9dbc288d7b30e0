"""The layout of `--help`: each option with its value on the left, and its sentence on the right.

Typer's own table gives types and negative flags a column each, which leaves no room for the sentences.
"""

from collections import defaultdict
from typing import Any

from typer import BadParameter
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

CONTEXT_SETTINGS = {"max_content_width": 120}
_WIDEST_LEFT_COLUMN = 24


class HelpCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except BadParameter as error:
            error.message = error.message.removeprefix("Value error, ")  # Pydantic's own label.
            raise

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(_usage(param) for param in self.params if isinstance(param, TyperArgument))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: defaultdict[str, list[tuple[str, str]]] = defaultdict(list, Arguments=[], Options=[])
        for param in self.get_params(ctx):
            record = param.get_help_record(ctx)
            if record is None:
                continue
            if isinstance(param, TyperOption):
                names = record[0].replace("<", "").replace(">", "")
                sections[param.rich_help_panel or "Options"].append((names, _sentences(param)))
            elif isinstance(param, TyperArgument) and param.help:
                sections["Arguments"].append((str(param.metavar), param.help))
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows, col_max=_WIDEST_LEFT_COLUMN)


class HelpGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Each command's first paragraph, whole. Typer would cut it to one line."""
        rows = [(name, (command.help or "").partition("\n\n")[0]) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


def _sentences(option: TyperOption) -> str:
    """What the option does, its bounds and its default."""
    sentences = [option.help or ""]
    if option.min is not None and option.max is not None:
        sentences.append(f"From {option.min} to {option.max}.")
    elif option.min:
        sentences.append(f"At least {option.min}.")
    if option.default is True:
        sentences.append(f"Default: {option.opts[0]}.")
    elif option.default not in (None, "") and not option.is_flag and "Default:" not in sentences[0]:
        sentences.append(f"Default: {option.default}.")
    return " ".join(sentences)


def _usage(argument: TyperArgument) -> str:
    name = str(argument.metavar) if argument.required else f"[{argument.metavar}]"
    return name if argument.nargs == 1 else f"{name}..."
