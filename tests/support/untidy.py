"""Writes YAML as people do, each in a way of their own, and applies kindpull's patch to it."""

import json
import random
import re
import subprocess
from dataclasses import dataclass

from support.checking import predict


@dataclass
class Writer:
    chance: random.Random

    def __post_init__(self):
        pick = self.chance.choice
        self.step, self.dash, self.gap = pick([1, 2, 2, 3, 4]), pick([0, 2, 3]), pick([2, 2, 4])
        self.quote, self.flow = pick(["", "", "'", '"']), pick([0, 0, 0.15])

    def file(self, *documents):
        """Return the bytes, perhaps with CRLF, a byte-order mark or no last line feed."""
        pick = self.chance.choice
        if len(documents) == 1 and self.chance.random() < 0.1:
            text = json.dumps(documents[0], indent=pick([None, 2, 4])) + "\n"
        else:
            texts = ("".join(f"{line}\n" for line in self.lines(each)) for each in documents)
            text = pick(["", "---\n", "# Größe 🚀\n"]) + pick(["---\n", "\n--- # x\n"]).join(texts)
        text = text if "|" in text else text.removesuffix(pick(["", "", "\n"]))
        return (pick(["", "", "\ufeff"]) + text.replace("\n", pick(["\n", "\r\n"]))).encode()

    def lines(self, value):
        if not (value and isinstance(value, dict | list)):
            return [self._inline(value)]
        found = []
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            if found and self.chance.random() < 0.15:
                found.append(self.chance.choice(["", "# - name: old", "  # see: [docs]"]))
            found += self._pair(key, each) if isinstance(value, dict) else self._item(each)
        return found

    def _item(self, value):
        return _indented(self.lines(value), "-".ljust(self.gap), " " * self.gap)

    def _pair(self, key, value):
        remark = "  # é: - x" * (self.chance.random() < 0.15)
        if isinstance(value, str) and "\n" in value:
            return [f"{key}: |", *_indented(value.splitlines(), "    ", "    ")]
        if not (value and isinstance(value, dict | list)) or self.chance.random() < self.flow:
            return [f"{key}: {self._inline(value)}".rstrip() + remark]
        indent = " " * (self.step if isinstance(value, dict) else self.dash)
        return [f"{key}:{remark}", *_indented(self.lines(value), indent, indent)]

    def _inline(self, value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{k}: {self._inline(v)}" for k, v in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self._inline, value)) + "]"
        if isinstance(value, str) and re.fullmatch(r"[a-zA-Z][\w./-]+", value):
            return self.quote + value + self.quote
        return "" if value is None else json.dumps(value)


def _indented(lines, first, others):
    return [line and (others if number else first) + line for number, line in enumerate(lines)]


def files_in(root):
    paths = (each for each in root.rglob("*") if each.is_file() and ".git" not in each.parts)
    return {each.relative_to(root).as_posix(): each.read_bytes() for each in paths}


def patch_and_apply(root, *arguments):
    """Return the check and its patch, which Git has applied. kindpull itself wrote nothing."""
    before, file = files_in(root), root.with_suffix(".patch")
    checked = predict(*arguments, f"--patch={file}", cwd=root, may_stop=True)
    assert files_in(root) == before
    if patch := file.read_bytes() if file.exists() else b"":
        subprocess.run(["git", "apply", "--whitespace=nowarn", file], cwd=root, check=True)
    return checked, patch
