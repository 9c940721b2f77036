"""For spark-submit: `topicmt retrain`."""

import sys

from topicmt.cli import main

main(["retrain", *sys.argv[1:]])
