"""spark-submit jobs/lm.py ARGUMENTS: `topicmt train`, as far as the lm stage. Prints that stage's folder."""

import sys

from topicmt.cli import main

main(["train", *sys.argv[1:], "--until", "lm"])
