"""How a stored model is referred to: by its ID, or by an alias that can't be taken for one."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

REFERENCE_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
"""Fits an ID and an alias alike, and stands in a URL's path as it is."""

is_reference = re.compile(REFERENCE_PATTERN).fullmatch


def is_alias(name: str) -> bool:
    return bool(is_reference(name)) and not re.fullmatch("[0-9a-fA-F]{32}", name)


def _checked(name: str) -> str:
    if not is_alias(name):
        raise PydanticCustomError(
            "alias",
            "Input should be up to 64 letters, digits, dots, hyphens and underscores that start "
            "with a letter or a digit, and not 32 hexadecimal digits as an ID is",
        )
    return name


AliasName = Annotated[
    str, Field(json_schema_extra={"pattern": f"^{REFERENCE_PATTERN}$"}), AfterValidator(_checked)
]
