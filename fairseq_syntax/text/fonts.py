"""The default font of each script in a document."""

import re

from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, LATIN, TRADITIONAL

FONTS = {
    TRADITIONAL: ("Mongolian Baiti", "Noto Sans Mongolian"),
    CHINESE: ("SimSun", "Songti SC", "Noto Serif CJK SC"),
    CYRILLIC: ("Times New Roman",),
    LATIN: ("Times New Roman",),
}
"""The font that comes with Windows, which an Office file names, and the alternatives for CSS."""

TRADITIONAL_FONT_PATTERN = re.compile(
    r"mongol|mengg?u|menk|baiti|oyun|onon|orhon|蒙", re.IGNORECASE
)
"""A part of the name of a font that is made for Traditional script."""
