"""import-linter holds the directions of import statements. This also follows imports by name."""

import ast
import graphlib

import grimp

from ocrzoo.cli import COMMANDS
from tests.helpers import ROOT


def modules_named_in(module, modules):
    """Those that a module names in a string, such as "ocrzoo.text.spec:TextSpec"."""
    path = ROOT / module.replace(".", "/")
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text()
    constants = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    return {str(node.value).partition(":")[0] for node in constants} & (modules - {"ocrzoo"})


def test_there_is_no_import_cycle_at_run_time_or_for_types():
    graph = grimp.build_graph("ocrzoo", cache_dir=None)
    imports = {
        module: graph.find_modules_directly_imported_by(module)
        | modules_named_in(module, graph.modules)
        for module in graph.modules
    }
    imports["ocrzoo.cli"] |= {f"ocrzoo.cli.{name}" for name in COMMANDS}
    assert "ocrzoo.text.training.task" in imports["ocrzoo.text.family"]
    graphlib.TopologicalSorter(imports).prepare()  # its error lists the cycle
