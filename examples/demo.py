"""Train a Chinese-English model on the gettext catalogues of some PyPI packages, then use it.

usage: python examples/demo.py FOLDER
"""

import json
import logging
import subprocess
import sys
import zipfile
from pathlib import Path

import topicmt
from topicmt.corpus.files import find_files, reading_of
from topicmt.fingerprint import text_key

PACKAGES = [
    "Django==5.2.20",
    "horizon==27.0.0",
    "jupyterlab-language-pack-zh-CN==4.5.post3",
    "Sphinx==9.0.4",
    "wagtail==8.1.1",
]
SENTENCES = ["无法删除该文件。", "请输入一个有效的电子邮件地址。", "您确定要删除所选的页面吗？", "创建新用户"]
TEST_EVERY = 16


def download_catalogues(folder: Path) -> Path:
    wheels, catalogues = folder / "wheels", folder / "catalogues"
    if len(list(wheels.glob("*.whl"))) < len(PACKAGES):
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "--dest", str(wheels), *PACKAGES], check=True)
    for path in wheels.glob("*.whl"):
        with zipfile.ZipFile(path) as wheel:
            for name in wheel.namelist():
                if name.endswith((".po", ".mo")) and {"zh_CN", "zh_Hans"} & set(name.split("/")):
                    wheel.extract(name, catalogues)
    return catalogues


def split(catalogues: Path, folder: Path) -> tuple[Path, Path]:
    """Catalogues repeat their messages, so split by message: no test message is trained on."""
    reading = reading_of("zh", "en")
    paths, seen = (folder / "train.jsonl", folder / "test.jsonl"), set()
    with paths[0].open("w", encoding="utf-8") as train, paths[1].open("w", encoding="utf-8") as test:
        for file in find_files(catalogues, reading):
            for row in file.rows(reading):
                if not row.rejected and row.target not in seen:
                    seen.add(row.target)
                    record = json.dumps({"zh": row.source, "en": row.target, "doc_id": row.doc_id})
                    print(record, file=test if text_key(row.target.lower()) % TEST_EVERY == 0 else train)
    return paths


def main(folder: Path) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("topicmt").setLevel(logging.INFO)
    train, test = split(download_catalogues(folder), folder)
    translator = topicmt.Translator.load(topicmt.train(train, source="zh", target="en", out=folder / "model"))
    print()
    for sentence, translation in zip(SENTENCES, translator.translate(SENTENCES), strict=True):
        print(f"{sentence}\n    {translation}")
    scores = topicmt.evaluate_model(translator, test)
    print(f"\nBLEU {scores.bleu:.2f}, chrF {scores.chrf:.2f}, on {len(scores.translations)} unseen messages")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
