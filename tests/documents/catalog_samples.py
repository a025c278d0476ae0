"""Model-written translators' files. In each, ном is open, ус is finished and цай is a draft."""

PO = r"""msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\n"
"Language: zh_CN\n"
"Plural-Forms: nplurals=1; plural=0;\n"

#. a note
#: a.c:1
#, c-format
msgctxt "menu"
msgid "&ном %s\n"
msgstr ""

msgid "ус"
msgstr "人译"

#, fuzzy
msgid "цай"
msgstr "草稿"

msgid "ном"
msgid_plural "%d ном"
msgstr[0] ""

#~ msgid "ном ном"
#~ msgstr ""
"""
XLIFF = """<?xml version='1.0' encoding='UTF-8'?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file original="a" source-language="mn" datatype="plaintext"><body>
  <trans-unit id="1">
    <source><x id="1"/> ном <g id="2">ном ус</g> <ph id="3">%s</ph></source>
    <note>a note</note>
  </trans-unit>
  <trans-unit id="2"><source>ус</source><target>人译</target></trans-unit>
  <trans-unit id="3"><source>цай</source><target state="needs-review-l10n">草稿</target></trans-unit>
  <trans-unit id="4"><source>ном</source><target state="new">ном</target></trans-unit>
  <group translate="no"><trans-unit id="5"><source>ном ном</source></trans-unit></group>
</body></file></xliff>
"""  # noqa: E501
TS = """<?xml version='1.0' encoding='UTF-8'?>
<!DOCTYPE TS>
<TS version="2.1" language="zh_CN">
<context><name>Window</name>
  <message><source>ном %1</source><translation type="unfinished"/></message>
  <message><source>ус</source><translation>人译</translation></message>
  <message><source>цай</source><translation type="unfinished">草稿</translation></message>
  <message numerus="yes"><source>%n ном</source><translation type="unfinished"><numerusform/></translation></message>
  <message><source>ном ном</source><translation type="vanished"/></message>
</context></TS>
"""  # noqa: E501
TMX = """<?xml version='1.0' encoding='UTF-8'?>
<tmx version="1.4"><header srclang="en"/><body>
  <tu>
    <tuv xml:lang="en"><seg>book</seg></tuv>
    <tuv xml:lang="ru"><seg>книга</seg></tuv>
    <tuv xml:lang="mn"><seg>ном <bpt i="1">&lt;b&gt;</bpt>цай<ept i="1">&lt;/b&gt;</ept></seg></tuv>
  </tu>
  <tu><tuv xml:lang="zh-CN"><seg>人译</seg></tuv><tuv xml:lang="mn"><seg>ус</seg></tuv></tu>
</body></tmx>
"""
CATALOGS = {"po": PO, "xlf": XLIFF, "ts": TS, "tmx": TMX}

TBX = """<martif type="TBX" xml:lang="en"><text><body>
<termEntry>
  <langSet xml:lang="ru"><tig><term>чай</term></tig></langSet>
  <langSet xml:lang="mn"><tig><term>цай</term></tig><ntig><termGrp><term>сүүтэй цай</term>
    <termNote type="administrativeStatus">preferredTerm-admn-sts</termNote></termGrp></ntig></langSet>
  <langSet xml:lang="zh-CN">
    <tig><term>茗</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
    <tig><term>奶茶</term></tig></langSet>
</termEntry>
<termEntry><langSet xml:lang="mn"><tig><term>ном</term></tig></langSet></termEntry>
</body></text></martif>
"""  # noqa: E501
