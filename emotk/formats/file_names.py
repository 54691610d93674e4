r"""File names that are not UTF-8, in files that must be.

Python holds each stray byte of such a name as a lone surrogate, which no UTF-8 file can hold. It is written as
Python prints it, so the byte E9 is \udce9, and is read back as that byte.
"""

import re

_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


def escape_bytes(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def restore_bytes(text: str) -> str:
    return _ESCAPED_BYTE.sub(lambda found: chr(int(found[1], 16)), text) if "\\" in text else text
