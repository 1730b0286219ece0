"""Fails for each public name that has no doc comment. Overloads share one.

usage: doc_comments.py INCLUDE_FOLDER CLANG_FLAGS...
"""

import sys
from collections import defaultdict
from pathlib import Path

from clang.cindex import AccessSpecifier, CursorKind, Diagnostic, Index, TranslationUnit

SCOPES = {CursorKind.NAMESPACE, CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL, CursorKind.CLASS_TEMPLATE}
SCOPES |= {CursorKind.ENUM_DECL, CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION}
NAMES = {CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE, CursorKind.CXX_METHOD, CursorKind.FIELD_DECL}
NAMES |= {CursorKind.VAR_DECL, CursorKind.TYPE_ALIAS_DECL, CursorKind.TYPE_ALIAS_TEMPLATE_DECL, CursorKind.CONCEPT_DECL}
NAMES |= {CursorKind.ENUM_CONSTANT_DECL, CursorKind.UNEXPOSED_DECL} | SCOPES - {CursorKind.NAMESPACE}


def collect(scope, prefix, declarations):
    for child in scope.get_children():
        name = child.spelling
        hidden = child.access_specifier in (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED)
        defined_elsewhere = child.semantic_parent is not None and child.semantic_parent != child.lexical_parent
        is_constructor = name.partition("<")[0] == scope.spelling
        if hidden or defined_elsewhere or is_constructor or name == "detail" or name.startswith(("operator", "<")):
            continue
        if child.kind in NAMES:
            declarations[prefix + name].append(child)
        if child.kind in SCOPES:
            collect(child, f"{prefix}{name}::", declarations)


def main(include, *flags):
    source = "".join(
        f"#include <cutejit/{path.relative_to(Path(include, 'cutejit'))}>\n"
        for path in sorted(Path(include, "cutejit").rglob("*.hpp"))
    )
    unit = Index.create().parse(
        "all.cpp",
        ["-std=c++20", f"-I{include}", *flags],
        [("all.cpp", source)],
        TranslationUnit.PARSE_SKIP_FUNCTION_BODIES,
    )
    errors = [str(found) for found in unit.diagnostics if found.severity >= Diagnostic.Error]
    assert not errors, errors
    declarations = defaultdict(list)
    for child in unit.cursor.get_children():
        if child.kind == CursorKind.NAMESPACE and child.spelling == "cutejit":
            collect(child, "", declarations)
    assert {"jit", "Array::shape", "LaunchConfig::grid", "kernels::gemm"} <= declarations.keys()
    bare = {name: found[-1].location for name, found in declarations.items() if not any(c.raw_comment for c in found)}
    for name, place in bare.items():
        print(f"{place.file}:{place.line}: {name} has no doc comment")
    return 1 if bare else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
