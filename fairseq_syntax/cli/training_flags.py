"""The plugin's model and task flags, which `train --help` lists and `fairseq-train` parses."""

from argparse import SUPPRESS, ArgumentParser
from typing import Any

from fairseq_syntax.cli.arguments import add_user_directory_argument
from fairseq_syntax.tasks.config import DependencyTranslationConfig, get_plugin_flags

# isort: split
from fairseq_syntax.models.config import add_plugin_flags
from fairseq_syntax.models.presets import PRESETS
from fairseq_syntax.modules.config import format_flag


def add_training_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA --save-dir MODEL [options]"
    parser.epilog = (
        "For fairseq's own flags, such as model dimensions, --lr and --max-epoch, run: "
        'fairseq-train --user-dir "$(fairseq-syntax path)" --arch syntax_transformer --help'
    )
    model_group = parser.add_argument_group("model flags", argument_default=SUPPRESS)
    model_group.add_argument(
        "--arch",
        help=f"model architecture: {', '.join(PRESETS)}, or any other registered with fairseq",
    )
    add_user_directory_argument(model_group)
    add_plugin_flags(model_group)
    task_group = parser.add_argument_group("task flags")
    for flag in get_plugin_flags(DependencyTranslationConfig):
        choices = getattr(flag.type, "__members__", None)
        kwargs: dict[str, Any] = (
            {"action": "store_true"} if flag.type is bool else {"choices": choices}
        )
        task_group.add_argument(format_flag(flag.name), help=flag.metadata["help"], **kwargs)
