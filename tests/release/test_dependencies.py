import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.release.installing import PACKAGES
from tests.sample import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = PROJECT["dependencies"] + EXTRAS["demo"] + EXTRAS["ray"]


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_modules():
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_what_is_imported_is_declared_and_the_reverse():
    modules = {module.partition(".")[0] for module in imported_modules()}
    providers = packages_distributions()
    used = {
        name_of(providers.get(module, [module])[0])
        for module in modules - sys.stdlib_module_names - set(PACKAGES)
    }
    assert used <= set(map(name_of, FOR_USERS))
    assert set(map(name_of, PROJECT["dependencies"])) <= used


def test_each_has_a_bound_that_the_oldest_environment_can_pin():
    bounded = re.compile(r"[\w-]+(\[\w+])?>=[\d.]+")
    assert [each for each in FOR_USERS if not bounded.fullmatch(each)] == []


def test_no_extra_names_the_project_which_a_registry_could_answer_with_another():
    assert PROJECT["name"] not in {name_of(each) for extra in EXTRAS.values() for each in extra}
