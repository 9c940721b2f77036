"""Write the schemas in this folder, and conf/default.toml, from the code. Run it with `make schemas`."""

import json
from pathlib import Path
from typing import Any

from topicmt.config import Config
from topicmt.corpus.tables import PUBLIC_TABLES
from topicmt.store.description import Manifest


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


def generated_files() -> dict[str, str]:
    files = {f"schemas/{name}": json.dumps(schema, indent=1) + "\n" for name, schema in schemas().items()}
    return files | {"conf/default.toml": default_config()}


if __name__ == "__main__":
    for name, content in generated_files().items():
        (Path(__file__).parent.parent / name).write_text(content)
