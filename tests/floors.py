"""Prints a pin for the lowest version that pyproject.toml allows of each package that the tests need."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["test"]:
    floor = re.match(r"([\w-]+)>=([\d.]+)", requirement)
    assert floor, f"{requirement} names no lowest version"
    print(f"{floor[1]}=={floor[2]}")
