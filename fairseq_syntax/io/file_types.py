"""The suffixes of translators' files, and of the known formats that must not be read as text."""

from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import get_file_suffix

CATALOG_FORMAT_BY_SUFFIX = {
    ".po": "po",
    ".pot": "po",
    ".xlf": "xliff",
    ".xliff": "xliff",
    ".ts": "ts",
    ".tmx": "tmx",
}
GLOSSARY_SUFFIX = ".tbx"

_BINARY_SUFFIXES_BY_HINT = {
    "save this file as docx": "doc docm dot dotx odt ott rtf pdf wps pages xps ofd epub mht mhtml",
    "save this spreadsheet as xlsx or CSV": "xls xlsm xlsb xltx ods et numbers",
    "copy its text into a docx file": "ppt pptx pptm pps ppsx odp dps key pub indd idml",
    "extract its text with an OCR program": "png jpg jpeg gif bmp tif tiff webp heic avif psd djvu",
    "transcribe it first": "mp3 wav m4a ogg flac mp4 mkv avi mov webm",
    "unpack it first": "zip rar 7z tar tgz bz2 xz sdlppx",
    "export it as XLIFF 1.2, PO or TMX": "gmo qm sdltm sdltb sdlxliff mqxliff mqxlz mxliff ttx",
}
_TEXT_SUFFIXES_BY_HINT = {
    "save these subtitles as srt": "vtt ass ssa sbv ttml",
    "convert it to PO or XLIFF": "json jsonl yaml yml properties resx strings ini svg tex rst",
}


def reject_unsupported_format(path: Path, text_hint: str = "") -> None:
    """Raise `InputError` if the suffix of `path` is that of a known format with no reader.

    `text_hint` ends the message for a format that consists of lines of text.
    """
    suffix = get_file_suffix(path)
    for suffixes_by_hint, ending in (
        (_BINARY_SUFFIXES_BY_HINT, ""),
        (_TEXT_SUFFIXES_BY_HINT, text_hint),
    ):
        for hint, suffixes in suffixes_by_hint.items():
            if suffix[1:] in suffixes.split():
                raise InputError(f"{path}: {suffix} files are not supported; {hint}{ending}")
