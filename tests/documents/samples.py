"""Model-written documents. Each has "Би ном уншив.", split in a way typical of its format."""

import io
import re
import zipfile

import docx
import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference

HTML = """\ufeff<!DOCTYPE html>\r
<html><head><title>Ном</title><style>p::before { content: "ном" }</style></head>\r
<body><!-- ном --><P class=a id='ном &amp; ус'>\r
  Би <a href="https://example.mn/a?id=7&x=ном">ном</a>\r
  уншив.</P><pre>ном</pre><p translate="no">ном<br>ус</p><img alt="ном"><script>"<p>ном"</script>
"""
MARKDOWN = """---
title: ном
---
# Ном

1. Би [ном](https://example.mn/ном "ном")
   уншив.
2. `ном`

```
ном
```

| A | B |
|---|---|
| ус | 5 |
"""
SRT = (
    "\ufeff1\r\n00:00:01,000 --> 00:00:02,500\r\n{\\an8}Би <i>ном</i>\r\nуншив.\r\n\r\n"
    "7\r\n00:00:03,000 --> 00:00:04,000 X1:1\r\n- Ус\r\n- Ном\r\n"
)
CSV = '\ufeffid;текст;note\r\n007;"Би ном\nуншив.";"a;b"\r\n8;Ус; =1+1\r\n;;\r\n'
TSV = 'id\tmn\n1\tБи ном уншив.\t"x\n2\tУс\t1,5'
CCMT = """<?xml version="1.0" encoding="UTF-8"?>
<srcset setid="s" srclang="mn" trglang="zh">
<DOC docid="a"><p>
<seg id="1">Би ном уншив.</seg>
<seg id="2"> 5 &lt; 7 </seg>
</p></DOC>
<DOC docid="b"><seg id="1">Ус</seg></DOC>
</srcset>
"""


def _save_to_bytes(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


def create_docx():
    """Create a docx whose words are split into runs, as editing and spell checking in Word do."""
    document = docx.Document()
    document.add_heading("Ном")
    paragraph = document.add_paragraph("Б", style="List Number")
    paragraph.add_run("и ").font.no_proof = True
    paragraph.add_run("ном").bold = True
    paragraph.add_run(" ун")
    paragraph.add_run("шив.\tУс")
    document.add_table(1, 2).cell(0, 1).text = "Ус"
    document.sections[0].footer.paragraphs[0].text = "Ном"
    return _save_to_bytes(document)


def create_xlsx():
    workbook = openpyxl.Workbook()
    rich_text = CellRichText("Би ", TextBlock(InlineFont(b=True), "ном"), " уншив.")
    for row in (["n", "mn", "Ус"], [0.5, rich_text, "=A2*2"], [2, "Ус"], [3, '="ном"']):
        workbook.active.append(row)
    workbook.active["A2"].number_format = "0%"
    chart = BarChart()
    chart.add_data(Reference(workbook.active, 1, 2, 1, 4))
    workbook.active.add_chart(chart)
    return _save_to_bytes(workbook)


def read_archive_parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def replace_archive_part(data, name, content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for part_name, part_content in (read_archive_parts(data) | {name: content}).items():
            archive.writestr(part_name, part_content)
    return stream.getvalue()


def strip_words(text):
    """Remove Mongolian and Chinese characters, periods and whitespace from `text`."""
    return re.sub(r"[\u0400-\u04ff\u1800-\u18af\u4e00-\u9fff。.\s]", "", text)


TEXT_SAMPLES = {"html": HTML, "md": MARKDOWN, "srt": SRT, "csv": CSV, "tsv": TSV, "xml": CCMT}


def create_sample(suffix):
    if suffix in TEXT_SAMPLES:
        return TEXT_SAMPLES[suffix].encode()
    return {"docx": create_docx, "xlsx": create_xlsx}[suffix]()
