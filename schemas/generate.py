"""Write the schemas in this folder from the code. Run it with `make schemas`."""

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


if __name__ == "__main__":
    for name, schema in schemas().items():
        Path(__file__).with_name(name).write_text(json.dumps(schema, indent=1) + "\n")
