"""Users' text as one part of a name with slashes in it, such as an alarm's or a topic's."""

import re
from urllib.parse import quote

# Separators and wildcards, the escape itself, and the code points at which brokers disconnect.
_NONCHARACTERS = "".join(chr(plane << 16 | low) for plane in range(17) for low in (0xFFFE, 0xFFFF))
_UNSAFE = re.compile(f"[/+#%\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_NONCHARACTERS}]")


def escape_name(text: str) -> str:
    """Percent-encode what would change the name's meaning. Letters of any script stay."""
    return _UNSAFE.sub(lambda match: quote(match[0], safe="", errors="surrogatepass"), text)
