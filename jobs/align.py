"""spark-submit jobs/align.py ARGUMENTS: `topicmt train`, as far as the align stage. Prints that stage's folder."""

import sys

from topicmt.cli import main

main(["train", *sys.argv[1:], "--until", "align"])
