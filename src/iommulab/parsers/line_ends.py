"""Detects output that is cut off within its last line, for tools that print no closing line."""

from iommulab.support import text
from iommulab.support.errors import ToolError


def check(tool: str, output: str) -> None:
    if output[-1:].isalnum():
        raise ToolError(
            f"{tool}'s last line has no line end, so its value may be cut off; "
            f"if it is whole, add one: {text.last_lines(output, 1)}"
        )
