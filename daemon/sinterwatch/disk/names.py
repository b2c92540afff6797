"""Users' text as one folder name."""

import re

_UNSAFE = re.compile(
    r'[%/\\:*?"<>|\x00-\x1f\x7f]|[. ]\Z'  # the escape itself, and what Linux or Windows forbids
    r"|^[._@$~ ]|\.(?=csv\Z)|\+(?=found\Z)",  # what would be hidden, climb out, or pass for junk
    re.IGNORECASE,
)


def folder_name(text: str) -> str:
    """Percent-encode what a path would take for something else. Letters of any script stay."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", text)
