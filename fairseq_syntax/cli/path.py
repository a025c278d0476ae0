"""Print the plugin's directory, which is the value for fairseq's --user-dir."""

from argparse import ArgumentParser, Namespace

from fairseq_syntax.runtime.commands import PLUGIN_DIRECTORY


def add_arguments(parser: ArgumentParser) -> None:
    """Do nothing, because this command has no arguments."""


def run_command(args: Namespace) -> None:
    print(PLUGIN_DIRECTORY)
