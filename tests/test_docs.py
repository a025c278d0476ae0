"""Tests of the documentation: its links, and its code blocks run on toy data and tiny models."""

import re
import shutil
import sys

import pytest

from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.lexicon import load_entries
from tests.documents.catalog_samples import PO, TBX, TMX
from tests.documents.samples import CCMT, create_sample
from tests.helpers.commands import ROOT, TINY_MODEL_FLAGS, read_file_lines, run_process
from tests.helpers.public_files import write_public_files
from tests.helpers.user_plugin import write_user_plugin

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
CHINESE_README = ROOT / "README.zh.md"

# Shell functions that scale down or stub out the documented commands. Installation is tested in
# cli/test_installed.py. Only the flags are checked for long benchmarks, distributed training and
# ablations with --variants.
SHELL_PRELUDE = f"""
set -eo pipefail
make() {{ command make --dry-run -C '{ROOT}' "$@"; }}
pip() {{ :; }}
mkdir -p .venv/bin; : > .venv/bin/activate
python3() {{ :; }}
python() {{
    if [ "$1" = -m ]; then program=(-m "$2"); else program=("$1"); fi
    usage=$(cd '{ROOT}'; command python "${{program[@]}}" --help)
    for argument in "$@"; do [[ $argument != --* || $usage == *"$argument"* ]]; done
}}
fairseq-train() {{
    [[ $* == *lstm* ]] || set -- "$@" {TINY_MODEL_FLAGS}
    command fairseq-train "$@" --max-update 2
}}
fairseq-syntax() {{
    case "$*" in
        prepare\\ *--parser\\ none*) ;;
        prepare\\ *) set -- "$@" --parser conllu ;;
        *--distributed*|ablate*--variants*) set -- "$@" --dry-run ;;
        serve*) set -- "$@" --help ;;
        get-converter*) set -- "$@" --from public {TINY_MODEL_FLAGS} --max-update 2 ;;
        *paper-joint*) ;;
        train*) set -- "$@" {TINY_MODEL_FLAGS} --max-update 2 ;;
        ablate*) set -- "$@" --variants toy.toml --seeds 1 {TINY_MODEL_FLAGS} --max-update 2 ;;
    esac
    command fairseq-syntax "$@"
}}
"""


def extract_code_blocks(page, language_pattern):
    return re.findall(rf"(?ms)^```{language_pattern}\n(.*?)^```", page.read_text("utf-8"))


@pytest.fixture
def working_directory(tmp_path, corpus_directory, word_pair_directory):
    """Create the input files that the documented commands refer to."""
    for subdirectory in (".", "corpus", "news", "massive", "cyrillic"):
        shutil.copytree(corpus_directory, tmp_path / subdirectory, dirs_exist_ok=True)
    shutil.copytree(word_pair_directory, tmp_path, dirs_exist_ok=True)
    shutil.copy(word_pair_directory / "train.tsv", tmp_path / "words.tsv")
    for suffix in ("mn", "zh", "zh.conllu"):
        shutil.copy(corpus_directory / f"train.{suffix}", tmp_path / f"more.{suffix}")
    write_lines(tmp_path / "text.mn", ["Би цай уув."])
    write_lines(
        tmp_path / "text-in-either-script.mn",
        ["Би цай уув.", read_file_lines(corpus_directory / "test.mn")[0]],
    )
    write_lines(tmp_path / "toy.toml", ["[variants]", 'Toy = ""'])
    entries = load_entries(word_pair_directory / "test.tsv")
    write_public_files(tmp_path / "public", entries)
    for script in ("cyrillic", "traditional"):
        write_lines(
            tmp_path / f"sentences.{script}", [entry.get_spelling(script) for entry in entries]
        )
    write_lines(tmp_path / "corrections.tsv", ["Уэлс\tᠸᠧᠯᠰ"])
    write_lines(tmp_path / "dictionary.tsv", ["ᠴᠠᠢ\t茶"])
    for file_name in ("report.docx", "table.xlsx"):
        (tmp_path / file_name).write_bytes(create_sample(file_name[-4:]))
    (tmp_path / "test.xml").write_text(re.sub("[А-я ]{2,}\\.?<", "ᠪᠢ ᠨᠣᠮ<", CCMT))
    (tmp_path / "ref.xml").write_text(re.sub("[А-я ]{2,}\\.?<", "我的书<", CCMT))
    for file_name, text in ("messages.po", PO), ("memory.tmx", TMX), ("terms.tbx", TBX):
        (tmp_path / file_name).write_text(re.sub("ном|цай|ус", "ᠨᠣᠮ", text).replace("сүүтэй ", ""))
    write_user_plugin(tmp_path / "my_plugin")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


def test_chinese_readme_commands_are_a_subset_of_english_readme_commands():
    chinese_commands, english_commands = (
        set(re.split(r" *#.*|\n| && ", "".join(extract_code_blocks(page, "(?:sh|python)"))))
        for page in (CHINESE_README, ROOT / "README.md")
    )
    assert len(chinese_commands) > 5
    assert chinese_commands <= english_commands


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if page != CHINESE_README and extract_code_blocks(page, "(?:sh|python)")
    ],
    ids=lambda page: page.name,
)
def test_code_blocks_run_successfully(page, working_directory, request):
    shell_script = "\n".join(extract_code_blocks(page, "sh"))
    python_programs = extract_code_blocks(page, "python")
    output_directories = re.findall(
        r"(?:--destdir|--save-dir|get-converter --out) (\S+)(?!.*distributed|.*--cpu)", shell_script
    )
    # Copy in the directories that the page uses but does not create.
    for directory_name in ("data", "model", "lexicon", "converter"):
        is_used = re.search(rf'[ "]{directory_name}\b', shell_script + "".join(python_programs))
        if is_used and directory_name not in output_directories:
            fixture_directory = request.getfixturevalue(f"{directory_name}_directory")
            shutil.copytree(fixture_directory, working_directory / directory_name)
    run_process("bash", "-c", SHELL_PRELUDE + shell_script, cwd=working_directory)
    for program in python_programs:
        run_process(sys.executable, "-c", program, cwd=working_directory)
    assert all((working_directory / directory).is_dir() for directory in output_directories)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for relative_path, anchor in links:
        target_path = page.parent / relative_path if relative_path else page
        assert target_path.exists(), relative_path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target_path.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_readme_introduction_links_to_full_scale_paper_reproduction():
    introduction = (ROOT / "README.md").read_text("utf-8").partition("\n## ")[0]
    assert "(docs/ablations.md#the-papers-table-7)" in introduction
    shell_script = extract_code_blocks(ROOT / "docs/ablations.md", "sh")[0]
    prepare_command, ablate_command = shell_script.replace("\\\n", "").splitlines()
    assert "--recipe paper" in prepare_command and "--scale" not in ablate_command
    assert re.search(r"--destdir (\S+)", prepare_command)[1] == ablate_command.split()[2]
