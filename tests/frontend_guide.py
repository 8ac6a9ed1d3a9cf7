"""The examples in docs/frontend.md that are not shell or Python."""

import re
from pathlib import Path


def example(language, server):
    guide = (Path(__file__).parents[1] / "docs" / "frontend.md").read_text()
    [code] = re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL)
    return code.replace("http://127.0.0.1:8000", server.url)
