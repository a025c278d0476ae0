"""Run a fairseq tool without the plugin, or export a baseline model for it.

python -m benchmarks.stock TOOL ARGUMENTS
python -m benchmarks.stock export MODEL
"""

import sys
from argparse import Namespace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import torch

# The only patch: without it, fairseq cannot load any checkpoint.
torch.serialization.add_safe_globals([Namespace])


def export_baseline(model_directory: Path) -> None:
    """Convert a model with all plugin features disabled to `stock.pt`, a stock fairseq checkpoint.

    If CTranslate2 is installed, also write a CTranslate2 model to the subdirectory `ctranslate2`.
    """
    checkpoint_state = torch.load(model_directory / "checkpoint_last.pt")
    model_flags = vars(checkpoint_state["cfg"]["model"])
    model_flags.update(_name="transformer", arch="transformer", task="translation")
    model_flags.update(max_source_positions=1024, max_target_positions=1024)
    stock_checkpoint_path = model_directory / "stock.pt"
    torch.save(checkpoint_state, stock_checkpoint_path)
    if not find_spec("ctranslate2"):
        return
    from ctranslate2.converters import FairseqConverter

    converter = FairseqConverter(str(stock_checkpoint_path), str(model_directory), "mn", "zh")
    converter.convert(str(model_directory / "ctranslate2"), force=True)


if __name__ == "__main__":
    if (tool_name := sys.argv.pop(1)) == "export":
        export_baseline(Path(sys.argv[1]))
    else:
        import_module(f"fairseq_cli.{tool_name}").cli_main()
