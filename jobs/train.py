"""For spark-submit: `topicmt train`."""

import sys

from topicmt.cli import main

main(["train", *sys.argv[1:]])
