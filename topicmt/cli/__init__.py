"""The command line: argument parsing and printing."""

from topicmt.cli.app import main

__all__ = ["main"]
