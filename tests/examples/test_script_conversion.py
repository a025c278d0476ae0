import runpy
import sys
from collections import Counter

import pytest

from fairseq_syntax.recipes.conversion import build_paper_lstm_recipe
from tests.helpers.commands import ROOT, run_cli, run_process

PAPER_TABLE_PATH = ROOT / "examples" / "script_conversion" / "paper_table.py"


def test_full_grid_and_schedules_match_the_paper():
    iter_systems = runpy.run_path(str(PAPER_TABLE_PATH))["iter_systems"]
    systems = list(iter_systems("full", 1))
    architecture_counts = Counter(system.name.split()[0] for system in systems)
    assert list(architecture_counts.values()) == [10, 6, 6, 8]
    assert systems[-1].recipe.other_flags["--max-update"] == 100_000
    learning_rate_schedule = build_paper_lstm_recipe(True).lr_scheduler["--epoch2lr"]
    assert '{"1": 0.0005, "21": 0.00045, "41": 0.000405,' in learning_rate_schedule


def test_table_lists_all_systems_and_rerun_skips_training(word_pair_directory, tmp_path):
    pytest.importorskip("phonetisaurus")
    run_cli(
        "prepare-lexicon",
        "--train",
        word_pair_directory / "test.tsv",
        "--held-out",
        0.04,
        "--destdir",
        tmp_path / "data",
    )
    command = sys.executable, PAPER_TABLE_PATH, tmp_path / "data"
    first_run, second_run = (
        run_process(*command, "--out", tmp_path / "out", "--share", 1e-5) for _ in range(2)
    )
    rows = [line.split(" | ") for line in first_run.stdout.splitlines()[2:]]
    assert [row[0].split()[1] for row in rows] == ["Joint", "RNN", "RNN+ATT", "Transformer"]
    assert all(len(row) == 5 for row in rows)
    assert (second_run.stdout, second_run.stderr) == (first_run.stdout, "")
