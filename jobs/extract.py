"""spark-submit jobs/extract.py ARGUMENTS: `topicmt train`, as far as the extract stage. Prints that stage's folder."""

import sys

from topicmt.cli import main

main(["train", *sys.argv[1:], "--until", "extract"])
