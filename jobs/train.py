"""spark-submit jobs/train.py ARGUMENTS: `topicmt train`."""

import sys

from topicmt.cli import main

main(["train", *sys.argv[1:]])
