"""What a spreadsheet saves in place of a value that it lacks. Most of these start as a comment does."""

import re

# Every language's are in capitals, and all but a few hold a slash or end in ! or ?.
_ERROR = re.compile(
    r"""[\s"]*(?P<error>
        \#[¡¿]?[^\W\d][\w./ ]*[!?] | \#[^\W\d]+/\w+
        | \#(NV|YOK|HIÁNYZIK|NENÍ_K_DISPOZICI|NEDOSTUPNÝ|GETTING_DATA) | Err:\d+
    )"?\s*($|[,;|\t]|(?<=\s)"?([-+.\d\#]|Err:))""",
    re.VERBOSE,
)
_LONGEST = 200


def leading_error(line: str) -> str:
    """The error that is a line's first cell, such as `#N/A` or `#¡REF!`. Empty if that is none."""
    found = _ERROR.match(line[:_LONGEST])
    error = found["error"] if found else ""
    return error if error.isupper() or error.startswith("Err:") else ""
