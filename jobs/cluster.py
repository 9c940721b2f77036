"""For spark-submit: `topicmt train` as far as the cluster stage, whose folder it prints."""

import sys

from topicmt.cli import main

main(["train", *sys.argv[1:], "--until", "cluster"])
