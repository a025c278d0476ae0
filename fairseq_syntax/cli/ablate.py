"""Train, decode and score model variants over several seeds. Other flags go to fairseq-train."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from fairseq_syntax.cli.arguments import add_user_directory_argument, parse_positive_int
from fairseq_syntax.errors import InputError
lazy from fairseq_syntax.experiments.results import (
    compute_results,
    format_markdown,
    write_ablation_curves,
    write_result_tables,
)
lazy from fairseq_syntax.experiments.runs import execute_runs, format_commands, plan_runs
lazy from fairseq_syntax.experiments.variants import PAPER_VARIANTS_PATH, VariantSet


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="data directory; must precede fairseq's flags"
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="output directory for the runs and the results table",
    )
    parser.add_argument(
        "--variants",
        type=Path,
        metavar="SET.toml",
        help="file that defines the variants (default: those of the paper's Table 7)",
    )
    parser.add_argument(
        "--seeds",
        type=int,
        nargs="+",
        metavar="N",
        help="random seeds (default: those in the variants file)",
    )
    parser.add_argument(
        "--scale",
        type=float,
        default=1.0,
        metavar="F",
        help="multiply each model's embedding and FFN dimensions by F (default: 1)",
    )
    parser.add_argument(
        "--split",
        default="test",
        help="split to score; use valid for model selection (default: test)",
    )
    parser.add_argument(
        "--jobs",
        type=parse_positive_int,
        metavar="N",
        help="number of parallel runs (default: one per GPU or CPU core)",
    )
    add_user_directory_argument(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="print the training commands without running them"
    )


def run_command(args: Namespace) -> None:
    if not 0 < args.scale <= 16:
        raise InputError(f"--scale must be above 0 and at most 16, not {args.scale}")
    variant_set = VariantSet.read(args.variants or PAPER_VARIANTS_PATH)
    variant_set = replace(variant_set, seeds=list(dict.fromkeys(args.seeds or variant_set.seeds)))
    user_flags = args.fairseq_flags + (["--user-dir", str(args.user_dir)] if args.user_dir else [])
    runs = plan_runs(args.data, args.out, variant_set, user_flags, args.scale, args.split)
    if args.dry_run:
        print(*format_commands(runs), sep="\n")
        return
    execute_runs(runs, args.out, args.jobs)
    results_table = compute_results(runs)
    write_result_tables(results_table, args.out)
    write_ablation_curves(runs, results_table, args.out)
    print(*format_markdown(results_table), sep="\n")
