"""The `fairseq-syntax` command.

Each subcommand is a module that defines `add_arguments` and `run_command`, and whose docstring is
its help text. Heavy dependencies are imported lazily, when the subcommand runs.
"""
