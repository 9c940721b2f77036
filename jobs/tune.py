"""For spark-submit: `topicmt tune`."""

import sys

from topicmt.cli import main

main(["tune", *sys.argv[1:]])
