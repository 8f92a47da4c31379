"""Static analysis of one Python file: its digest, imports and function signatures.

The output of `ast.dump` differs between Python versions, so the digest hashes a serialisation of
the syntax tree that omits docstrings, positions, and all empty or unset fields.
"""

import ast
import hashlib
from importlib.util import resolve_name
from typing import Any, NamedTuple

WILDCARD = "*"  # "a.b.*" denotes a.b with all of its attributes and submodules
_DOCSTRING_NODE_TYPES = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_IMPORT_FUNCTIONS = ("import_module", "__import__")


class Signature(NamedTuple):
    parameters: list[str]  # those that can be passed by keyword
    required: list[str]
    accepts_any_keyword: bool
    return_type: str  # the annotation's outermost name, such as "DataFrame"; empty if unknown


class ModuleSummary(NamedTuple):
    """The fields have only built-in types, so that `marshal` can store them."""

    digest: str
    aliases: dict[str, set[str]]  # the targets of each name that an import binds
    referenced_names: set[str]  # dotted names that are imported, or accessed through an import
    has_dynamic_imports: bool  # whether it may import modules that static analysis cannot find
    signatures: dict[str, tuple[Any, ...]]  # the `Signature` of each top-level function


def summarise_source(source: bytes, package: str, filename: str = "<unknown>") -> ModuleSummary:
    """Parse `source` and summarise it. Relative imports are resolved against `package`."""
    tree = ast.parse(source, filename)
    signatures = {
        node.name: tuple(_read_signature(node))
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
        and all(map(_is_signature_preserving, node.decorator_list))
    }
    visitor = _SyntaxVisitor(package)
    visitor.serialise_node(tree)
    root_names = {name for name, _ in visitor.attribute_chains}
    for name, attributes in visitor.attribute_chains:
        if name in visitor.aliases:
            visitor.referenced_names |= {
                f"{target}{attributes}.{WILDCARD}" for target in visitor.aliases[name]
            }
    # A lazy export is an alias but not a reference, so only the modules that use it depend on it.
    if "export_lazily" in root_names:
        for statement in visitor.type_checking_imports:
            visitor.bind_names(statement)
    digest = hashlib.sha256(" ".join(visitor.tokens).encode()).hexdigest()
    has_dynamic_imports = visitor.has_dynamic_imports or "__getattr__" in root_names
    return ModuleSummary(
        digest, visitor.aliases, visitor.referenced_names, has_dynamic_imports, signatures
    )


def _read_signature(function: ast.FunctionDef) -> Signature:
    arguments, annotation = function.args, function.returns
    positional = [argument.arg for argument in arguments.args]
    keyword_only = dict(
        zip((argument.arg for argument in arguments.kwonlyargs), arguments.kw_defaults, strict=True)
    )
    required = positional[: max(len(positional) - len(arguments.defaults), 0)]
    required += [name for name, default in keyword_only.items() if default is None]
    if isinstance(annotation, ast.Subscript):
        annotation = annotation.value
    return_type = _get_unqualified_name(annotation) if annotation else ""
    return Signature([*positional, *keyword_only], required, bool(arguments.kwarg), return_type)


def _is_signature_preserving(decorator: ast.expr) -> bool:
    return (
        isinstance(decorator, ast.Call) and _get_unqualified_name(decorator.func) == "replayed_by"
    )


class _SyntaxVisitor:
    """Serialise a syntax tree into tokens and collect its imports, in one traversal."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.tokens: list[str] = []
        self.aliases: dict[str, set[str]] = {}
        self.type_checking_imports: list[ast.ImportFrom] = []
        self.referenced_names: set[str] = set()
        self.attribute_chains: set[tuple[str, str]] = set()  # such as ("np", ".linalg.norm")
        self.has_dynamic_imports = False

    def serialise_node(self, node: Any) -> None:
        node_type = type(node)
        if node_type is ast.Constant:
            self.tokens.append(ascii(node.value))
        elif node_type in (ast.Name, ast.Attribute) and (chain := _split_attribute_chain(node)):
            self.attribute_chains.add(chain)
            self.tokens.append("<{}{}>".format(*chain))
        elif node_type is list:
            self.tokens.append("[")
            for item in node:
                self.serialise_node(item)
            self.tokens.append("]")
        elif not isinstance(node, ast.AST):
            self.tokens.append(ascii(node))
        else:
            self._process_node(node)
            self.tokens.append(f"({node_type.__name__}")
            for field in node._fields:
                value = getattr(node, field, None)
                if value is not None and value != [] and (value or field != "is_lazy"):
                    self.tokens.append(field)
                    self.serialise_node(value)
            self.tokens.append(")")

    def _process_node(self, node: ast.AST) -> None:
        """Record the imports of `node`, and strip its docstring or TYPE_CHECKING block."""
        if isinstance(node, ast.Call):
            self._record_dynamic_import(node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.referenced_names |= self.bind_names(node)
        elif isinstance(node, _DOCSTRING_NODE_TYPES):
            if ast.get_docstring(node, clean=False) is not None:
                del node.body[0]
            if getattr(node, "name", "") == "__getattr__" and not node.col_offset:  # type: ignore[union-attr]
                self.has_dynamic_imports = True
        elif isinstance(node, ast.If) and _get_unqualified_name(node.test) == "TYPE_CHECKING":
            self.type_checking_imports += [
                child for child in node.body if isinstance(child, ast.ImportFrom)
            ]
            node.body = []

    def _record_dynamic_import(self, call: ast.Call) -> None:
        if _get_unqualified_name(call.func) in _IMPORT_FUNCTIONS:
            name = getattr(call.args[0], "value", None) if call.args else None
            if isinstance(name, str) and not name.startswith("."):
                self.referenced_names.add(f"{name}.{WILDCARD}")
            else:
                self.has_dynamic_imports = True

    def bind_names(self, statement: ast.Import | ast.ImportFrom) -> set[str]:
        """Record the aliases that `statement` binds, and return the dotted names it imports."""
        prefix = ""
        if isinstance(statement, ast.ImportFrom):
            try:
                prefix = resolve_name(
                    "." * statement.level + (statement.module or ""), self.package
                )
            except ImportError:  # a relative import outside a package, which fails at run time
                return set()
            prefix += "."
        for alias in statement.names:
            # `import a.b` binds a, and `import a.b as c` binds a.b.
            target = alias.name if alias.asname else alias.name.partition(".")[0]
            self.aliases.setdefault(alias.asname or target, set()).add(prefix + target)
        return {prefix + alias.name for alias in statement.names}


def _split_attribute_chain(node: ast.expr) -> tuple[str, str] | None:
    """Split `a.b.c` into ("a", ".b.c"). Return None if the chain does not start at a name."""
    attributes = ""
    while isinstance(node, ast.Attribute):
        attributes, node = f".{node.attr}{attributes}", node.value
    return (node.id, attributes) if isinstance(node, ast.Name) else None


def _get_unqualified_name(node: ast.expr) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")
