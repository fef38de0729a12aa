"""Lets tests run what the manual shows."""

import re

from rig import ROOT


def blocks(page: str, language: str) -> list[str]:
    """The fenced blocks of docs/PAGE that are marked with that language."""
    text = (ROOT / "docs" / page).read_text()
    found = re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)
    if not found:
        raise RuntimeError(f"docs/{page} has no {language} block")
    return found


def localized(text: str, replacements: dict[str, object]) -> str:
    """With a site's paths and names replaced by the test's. Each must occur."""
    for old in replacements:
        if old not in text:
            raise RuntimeError(f"{old!r} is not in {text!r}")
    pattern = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(pattern, lambda match: str(replacements[match[0]]), text) if pattern else text
