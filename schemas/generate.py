"""Write the schemas in this folder, conf/default.toml and docs/reference.md from the code: `make schemas`."""

import ast
import dataclasses
import inspect
import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args, get_type_hints

from typer.main import get_command

import topicmt
from topicmt.cli.app import app
from topicmt.config import Config
from topicmt.corpus.tables import PUBLIC_TABLES
from topicmt.store.description import Manifest

WIDTH = 110
NO_BREAK = "\N{NO-BREAK SPACE}"
REFERENCE_HEAD = """# Reference

The [commands](#commands) and the [Python API](#python), written from the code by `make schemas`.
[`conf/default.toml`](../conf/default.toml) lists every setting."""
TYPE_NAMES = """In the signatures, `Location` is a path, `Locations` one or several,
`Terms` a glossary's path or a dict, and `System` a model's path or a `Translator`."""


def schemas() -> dict[str, Any]:
    tables = {
        f"{name}.parquet.json": [
            {
                "name": field.name,
                "type": str(field.type),
                "nullable": field.nullable,
                "description": field.metadata[b"description"].decode(),
            }
            for field in schema
        ]
        for name, schema in PUBLIC_TABLES.items()
    }
    return tables | {
        "config.schema.json": Config.model_json_schema(),
        "manifest.schema.json": Manifest.model_json_schema(),
    }


def default_config() -> str:
    lines = ["# Every setting, at its default. Copy what you change to a file of your own, for --config."]
    for table, settings in Config():
        lines.append(f"\n[{table}]")
        lines += [f"# {type(settings).__doc__}"] if type(settings).__doc__ else []
        for name, value in settings:
            lines += [
                f"# {line}" for line in (type(settings).model_fields[name].description or "").splitlines()
            ]
            lines.append(f"# {name} =" if value is None else f"{name} = {json.dumps(value)}")
    return "\n".join(lines) + "\n"


def wrapped(start: str, parts: Iterable[str]) -> str:
    """Lines break only between parts."""
    text = start + " ".join(part.replace(" ", NO_BREAK) for part in parts)
    return textwrap.fill(text, WIDTH, subsequent_indent="    ", break_on_hyphens=False).replace(NO_BREAK, " ")


def fenced(text: str) -> str:
    return f"```text\n{text}\n```"


def spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar
    return " ".join(filter(None, (parameter.opts[0], parameter.metavar)))


def usage(parameter: Any) -> str:
    if parameter.required or parameter.param_type_name == "argument":
        return spelling(parameter)
    return f"[{spelling(parameter)}]" + "..." * parameter.multiple


def table_row(parameter: Any) -> str:
    others = "".join(f" Also `{name}`." for name in parameter.opts[1:] if name != "--output")
    default = f" By default `{parameter.default}`." if parameter.default else ""
    cells = f"`{spelling(parameter)}`", parameter.help + default + others
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def argument_table(rows: list[str]) -> str:
    return "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) if rows else ""


def command_sections(program: Any) -> Iterator[str]:
    uses = Counter(table_row(each) for command in program.commands.values() for each in command.params)
    yield "## Commands"
    yield inspect.cleandoc(program.help).partition("\n\n")[2]
    yield "Several commands share these, unless their own tables say otherwise. `-o` is also `--output`."
    yield argument_table([*(row for row in uses if uses[row] > 1), *map(table_row, program.params)])
    for name, command in program.commands.items():
        yield f"### topicmt {name}"
        yield fenced(wrapped(f"topicmt {name} ", map(usage, command.params)))
        yield inspect.cleandoc(command.help)
        yield argument_table([row for row in map(table_row, command.params) if uses[row] == 1])


def signature(name: str, function: Any) -> str:
    """As the source spells it, which keeps the names of type aliases."""
    node: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    parts = []
    for each in inspect.signature(function).parameters.values():
        if each.kind == each.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        written = next(arg for arg in ast.walk(node.args) if getattr(arg, "arg", None) == each.name)
        if each.name != "self":
            default = "" if each.default is each.empty else f" = {each.default!r}"
            parts.append("**" * (each.kind == each.VAR_KEYWORD) + ast.unparse(written) + default)
    result = ast.unparse(node.returns).strip("'")
    return wrapped(f"{name}(", [*(f"{part}," for part in parts[:-1]), f"{''.join(parts[-1:])}) -> {result}"])


def result_fields(function: Any) -> str:
    kind = get_type_hints(function)["return"]
    for each in (kind, *get_args(kind)):
        is_dataclass = dataclasses.is_dataclass(each)
        names = (
            [field.name for field in dataclasses.fields(each)]
            if is_dataclass
            else getattr(each, "_fields", ())
        )
        if names:
            return textwrap.fill(f"`{each.__name__}` has {', '.join(f'`{name}`' for name in names)}.", WIDTH)
    return ""


def function_section(name: str, function: Any) -> Iterator[str]:
    yield fenced(signature(name, function))
    yield inspect.getdoc(function) or ""
    yield result_fields(function)


def command_calling(name: str, program: Any) -> str:
    call = '"experiment_' if name.startswith("experiment_") else f"topicmt.{name}("
    return next(title for title, each in program.commands.items() if call in inspect.getsource(each.callback))


def python_sections(program: Any) -> Iterator[str]:
    yield "## Python"
    yield (topicmt.__doc__ or "").partition("\n\n")[2].strip()
    yield TYPE_NAMES
    for name in topicmt.__all__:
        member = getattr(topicmt, name)
        yield f"### {name}"
        if inspect.isclass(member):
            yield inspect.getdoc(member) or ""
            for method in vars(member):
                if not method.startswith("_") and inspect.isroutine(getattr(member, method)):
                    yield from function_section(f"{name}.{method}", getattr(member, method))
        else:
            command = command_calling(name, program)
            yield f"Command: [`{command}`](#topicmt-{command})."
            yield from function_section(f"topicmt.{name}", member)


def reference() -> str:
    program = get_command(app)
    return (
        "\n\n".join(filter(None, [REFERENCE_HEAD, *command_sections(program), *python_sections(program)]))
        + "\n"
    )


def generated_files() -> dict[str, str]:
    files = {f"schemas/{name}": json.dumps(schema, indent=1) + "\n" for name, schema in schemas().items()}
    return files | {"conf/default.toml": default_config(), "docs/reference.md": reference()}


if __name__ == "__main__":
    for name, content in generated_files().items():
        (Path(__file__).parent.parent / name).write_text(content, "utf-8")
