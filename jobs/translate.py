"""For spark-submit: `topicmt translate-corpus`."""

import sys

from topicmt.cli import main

main(["translate-corpus", *sys.argv[1:]])
