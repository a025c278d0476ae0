"""Mocks of the public datasets that `get-converter` downloads."""

import gzip
import json
import shutil


def write_public_files(directory, entries, lyrics_lines=("ном ус|ᠨᠣᠮ ᠤᠰᠤ",)):
    """Write the lexicon archive and the lyrics corpus to `directory` in their upstream formats."""
    lexicon_directory = directory / "site/khudam-main/data/lexicon"
    lexicon_directory.mkdir(parents=True)
    records = [
        {"cyrillic": cyrillic, "candidates": [{"traditional": traditional, "verified": False}]}
        for cyrillic, traditional, _ in entries
    ]
    records.append({"cyrillic": "алдаа", "candidates": [{"traditional": "?", "verified": False}]})
    (lexicon_directory / "б.json").write_text(json.dumps(records))
    (lexicon_directory.parent / "suffixes.json").write_text("[{}]")
    shutil.make_archive(directory / "khudam-main", "gztar", directory / "site")
    (directory / "lyrics.txt.gz").write_bytes(gzip.compress("\n".join(lyrics_lines).encode()))
