"""Edits of Python source that name what they change, and so need quote none of it."""

import ast
from collections.abc import Callable

Function = ast.FunctionDef | ast.AsyncFunctionDef
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
Change = Callable[[ast.Module, Function], None]


def name_of(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def is_on_thread(call: ast.Call) -> bool:
    return name_of(call.func) == "to_thread"


def called_in(node: ast.AST) -> str:
    """Whether it is called directly, awaited, or handed to a thread."""
    call = node.value if isinstance(node, ast.Await) else node
    return name_of(call.args[0] if is_on_thread(call) else call.func) if isinstance(call, ast.Call) else ""


def each_call(name: str, rewrite: Callable[[ast.Call], ast.expr]) -> Change:
    """`rewrite` gets the call, and its result takes the place of the call and of any `await` before it."""

    def change(_module: ast.Module, function: Function) -> None:
        before = ast.dump(function)

        class Rewriter(ast.NodeTransformer):
            def generic_visit(self, node: ast.AST) -> ast.AST:
                call = node.value if isinstance(node, ast.Await) else node
                if isinstance(call, ast.Call) and called_in(node) == name:
                    return rewrite(call)
                return super().generic_visit(node)

        Rewriter().visit(function)
        if ast.dump(function) == before:
            raise LookupError(f"{function.name} does not call {name}")

    return change


def answer(name: str, value: str = "None") -> Change:
    return each_call(name, lambda _call: expression(value))


def on_loop(name: str) -> Change:
    def rewrite(call: ast.Call) -> ast.expr:
        if is_on_thread(call):
            return ast.Call(call.args[0], call.args[1:], call.keywords)
        return ast.Call(expression(ast.unparse(call.func).removesuffix("_async")), call.args, call.keywords)

    return each_call(name, rewrite)


def without_keywords(name: str) -> Change:
    return each_call(name, lambda call: ast.Call(call.func, call.args, []))


def awaited_with(name: str, first: str) -> Change:
    return each_call(
        name, lambda call: ast.Await(ast.Call(call.func, [expression(first), *call.args[1:]], call.keywords))
    )


def swap_name(root: ast.AST, old: str, new: str) -> None:
    for node in ast.walk(root):
        if isinstance(node, ast.Attribute) and node.attr == old:
            node.attr = new
        elif isinstance(node, FUNCTIONS) and node.name == old:
            node.name = new


def instead(old: str, new: str) -> Change:
    return lambda _module, function: swap_name(function, old, new)


def first(code: str) -> Change:
    def change(_module: ast.Module, function: Function) -> None:
        function.body[:0] = ast.parse(code).body

    return change


def class_of(module: ast.Module, function: Function) -> ast.ClassDef:
    return next(each for each in module.body if isinstance(each, ast.ClassDef) and function in each.body)


def renamed(module: ast.Module, function: Function) -> None:
    swap_name(module, function.name, f"_now{function.name}")


def moved(module: ast.Module, function: Function) -> None:
    body = class_of(module, function).body
    body.remove(function)
    body.append(function)


def extracted(name: str) -> Change:
    """The call goes through a new method."""

    def change(module: ast.Module, function: Function) -> None:
        def rewrite(call: ast.Call) -> ast.expr:
            code = f"def _helper(self, *a, **k):\n it = {ast.unparse(call.func)}(*a, **k)\n return it"
            class_of(module, function).body += ast.parse(code).body
            return ast.Call(expression("self._helper"), call.args, call.keywords)

        each_call(name, rewrite)(module, function)

    return change


def edited(source: str, function_name: str, change: Change) -> str:
    module = ast.parse(source)
    change(
        module,
        next(each for each in ast.walk(module) if isinstance(each, FUNCTIONS) and each.name == function_name),
    )
    return ast.unparse(ast.fix_missing_locations(module))


def callers_of(source: str, function_name: str) -> set[str]:
    functions = [each for each in ast.walk(ast.parse(source)) if isinstance(each, FUNCTIONS)]
    return {each.name for each in functions if function_name in map(name_of, ast.walk(each))}
