import re
from dataclasses import fields
from pathlib import Path

import pgsim
from pgsim.engine.setup import Setup

REFERENCE = (Path(__file__).parents[1] / "docs/python.md").read_text(encoding="utf-8")


def test_the_examples_run():
    examples = re.findall(r"```python\n(.*?)```", REFERENCE, re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_every_public_name_and_setting_is_in_the_reference():
    public = {name: it for name, it in vars(pgsim.Database).items() if not name.startswith("_")}
    methods = [f"db.{name}{'(' if callable(it) else '`'}" for name, it in public.items()]
    names = [f"pgsim.{name}" for name in pgsim.__all__ if name != "load_ipython_extension"]
    settings = [f"`{field.name}`" for field in fields(Setup)]
    assert [each for each in methods + names + settings if each not in REFERENCE] == []


def test_all_but_a_few_ideas_can_be_run():
    text = (Path(__file__).parents[1] / "docs/ideas.md").read_text(encoding="utf-8")
    rows = [line for line in text.splitlines() if re.search(r"\| \d\d[ ,]", line)]
    assert len(rows) == 85
    assert sum("`" not in row.split("|")[-2] for row in rows) <= 8
