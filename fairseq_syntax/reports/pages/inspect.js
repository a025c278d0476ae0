// The report of `inspect`. A token key is a side prefix and the token's index, such as "s0". The
// prefix is s for the source, t for the translation and r for the reference.

const EOS_SYMBOL = "∎";
const BOS_SYMBOL = "▸";
const MAX_SIDE_BY_SIDE_TOKENS = 20; // up to this length, two heatmaps fit on a laptop screen
const KEY_OFFSETS = {
  ArrowLeft: -1, ArrowUp: -1, PageUp: -10, Home: -Infinity,
  ArrowRight: 1, ArrowDown: 1, PageDown: 10, End: Infinity,
};

const selectionBySection = {}; // each section's layer, head and view, which persist across lines
let lineState = {}; // the displayed `line` and chunk (`part`), 1-based as in the URL fragment

function formatToken(token) {
  if (token === "") return EOS_SYMBOL;
  return token === "▁" ? "␣" : token;
}

const createTargetLabels = (tokens, sidePrefix) =>
  tokens.map((token, index) => ({ text: formatToken(token), tokenKey: sidePrefix + index }));

// Create a section with menus for the layer and the head. `drawFigures(layer, head, viewState)`
// returns its figures. With `viewNames`, a third menu selects the only figure to display.
function createAttentionSection(title, note, [layerCount, headCount], drawFigures, viewNames = []) {
  const figureRow = createHtml("div", { class: "row" });
  selectionBySection[title] ??= { layer: "mean", head: "mean", view: 0 };
  const selection = selectionBySection[title];
  const redrawFigures = () => {
    const viewState = { ...lineState };
    for (const [name, optionCount] of [["layer", layerCount], ["head", headCount]]) {
      if (optionCount > 1) {
        viewState[name] = selection[name] === "mean" ? "mean" : Number(selection[name]) + 1;
      }
    }
    const { scrollLeft = 0, scrollTop = 0 } = figureRow.querySelector(".scroll-container") ?? {};
    const figures = drawFigures(selection.layer, selection.head, viewState).filter(Boolean);
    figureRow.replaceChildren(...(viewNames.length ? [figures[selection.view]] : figures));
    figureRow.querySelector(".scroll-container").scrollTo(scrollLeft, scrollTop);
    figureRow.dispatchEvent(new Event("redraw", { bubbles: true }));
  };
  const createMenu = (name, labelText, options) => {
    const handleChange = ({ target }) => {
      selection[name] = target.value;
      redrawFigures();
    };
    const selectElement = createHtml("select", { name, change: handleChange }, options);
    selectElement.value = selection[name];
    return createHtml("label", {}, labelText, selectElement);
  };
  const createOption = (text, index) => createHtml("option", { value: index }, text);
  const createIndexOptions = (optionCount) => [
    createHtml("option", {}, "mean"),
    createRange(optionCount).map((index) => createOption(index + 1, index)),
  ];
  redrawFigures();
  const menus = [
    layerCount > 1 && createMenu("layer", "Layer ", createIndexOptions(layerCount)),
    headCount > 1 && createMenu("head", "Head ", createIndexOptions(headCount)),
    viewNames.length > 0 && createMenu("view", "Show ", viewNames.map(createOption)),
  ];
  return createSection(title, note, createHtml("p", {}, menus), figureRow);
}

// Make `container` a single tab stop, within which KEY_OFFSETS move the focus between tokens.
function addKeyboardNavigation(container) {
  const spans = [...container.querySelectorAll("[data-token]")];
  const setTabStop = (activeSpan) => {
    for (const span of spans) span.tabIndex = span === activeSpan ? 0 : -1;
  };
  const handleKeydown = (event) => {
    const offset = KEY_OFFSETS[event.key];
    if (!offset || event.altKey) return;
    event.preventDefault();
    spans[Math.max(0, Math.min(spans.length - 1, spans.indexOf(event.target) + offset))].focus();
  };
  setTabStop(spans[0]);
  return populateElement(container, {
    keydown: handleKeydown,
    focusin: ({ target }) => setTabStop(target),
  });
}

// Without a Mongolian font, every letter is a fixed-width fallback glyph, so joining does not
// change the width. The figures then use the romanization.
const hasMongolianFont = () =>
  Math.abs(measureTextWidth("ᠠᠠᠠ", 100) - 3 * measureTextWidth("ᠠ", 100)) > 1;

// Group the source tokens into words for `drawTree`. A suffix keeps its leading NNBSP, which
// selects its glyph forms.
function groupSourceWords({ sourceTokens, inducedHeads, isVertical }) {
  const words = inducedHeads.map((head) => ({ text: "", head, tokenKeys: [], isRotated: isVertical }));
  sourceTokens.forEach(({ text, romanization, separator, wordNumber }, index) => {
    words[wordNumber - 1].text += hasMongolianFont() ? separator.replace(" ", "") + text : romanization;
    words[wordNumber - 1].tokenKeys.push(`s${index}`);
  });
  return words;
}

// Create the source text. Traditional script has one span for each word instead of each token,
// because browsers drop letters where a span boundary splits a joined word.
function createSourceText(chunk) {
  const createSpan = (text, tokenKey) => createHtml("span", { "data-token": tokenKey }, text);
  const createEosSpan = () => [" ", createSpan(EOS_SYMBOL, `s${chunk.sourceTokens.length}`)];
  const romanizedSpans = chunk.sourceTokens.map(({ separator, romanization }, index) =>
    [separator.replace("\u202f", "-"), createSpan(romanization, `s${index}`)]);
  const createParagraph = (attributes, spans) =>
    addKeyboardNavigation(createHtml("p", attributes, spans, createEosSpan()));
  if (!chunk.isVertical) return createParagraph({ class: "half-width source" }, romanizedSpans);
  const wordSpans = groupSourceWords(chunk).map(({ text, tokenKeys }, index) =>
    [index > 0 && text[0] !== "\u202f" && " ", createSpan(text, tokenKeys.join(" "))]);
  return createHtml(
    "div", { class: "half-width" },
    createHtml(
      "div", { class: "scroll-container" },
      createParagraph({ class: "source vertical", lang: "mn-Mong" }, wordSpans),
    ),
    createParagraph({ class: "latin" }, romanizedSpans),
  );
}

// Create the translation with each token's probability, and the table of hypotheses.
function createTargetText(chunk, labels, topTokensElement) {
  const spans = labels.map(({ text, tokenKey }, index) => {
    const percentage = 100 * chunk.tokenProbabilities[index];
    const style = `border-color: color-mix(in oklab, ${BLUE} ${percentage}%, #ffd43b)`;
    return createHtml(
      "span", { "data-token": tokenKey, style },
      text, createHtml("small", {}, `${Math.round(percentage)}%`),
    );
  });
  const rows = chunk.hypotheses.map(([text, score]) => [text, score.toFixed(2)]);
  return createHtml(
    "div", { class: "half-width", lang: "zh-Hans" },
    addKeyboardNavigation(createHtml("div", { class: "target" }, spans)),
    topTokensElement,
    createTable([["Hypotheses", "Mean log p"], ...rows]),
  );
}

function createInducedTreeSection(chunk) {
  const tree = drawTree(groupSourceWords(chunk));
  return createSection(
    "Induced Mongolian tree",
    "The maximum spanning tree of the encoder's attention. It is not evaluated against gold trees.",
    createFigure("induced-tree", "Induced tree, with arrows from heads", tree, lineState),
  );
}

// Group the tokens of a parsed translation or reference into words for `drawTree`.
function groupTargetWords({ tokens, tree }, sidePrefix) {
  const words = [];
  tree.forEach(([wordNumber, head], index) => {
    if (!wordNumber) return; // a space
    words[wordNumber - 1] ??= { text: "", head, tokenKeys: [] };
    words[wordNumber - 1].text += tokens[index];
    words[wordNumber - 1].tokenKeys.push(sidePrefix + index);
  });
  return Array.from(words, (word) => word ?? { text: "", head: null, tokenKeys: [] });
}

// Create the section with MMHDPA, DP and the parse tree of `target`, or return null if it has none.
async function createSyntaxSection(title, sidePrefix, target) {
  const [mmhdpa, dp] = await Promise.all([target.mmhdpa, target.dp].map(decodeTensor));
  const labels = [{ text: BOS_SYMBOL }, ...createTargetLabels(target.tokens, sidePrefix)];
  const sideState = { of: sidePrefix === "r" ? "reference" : "translation" };
  const parseState = { ...lineState, ...sideState };
  const parseFigures = dp ? [
    createFigure("dp", "DP", drawHeatmap(selectMatrix(dp, 0, 0), labels, labels), parseState),
    createFigure(
      "parsed-tree", "The parser's tree", drawTree(groupTargetWords(target, sidePrefix)), parseState,
    ),
  ] : [];
  if (!mmhdpa) return dp && createSection(title, "", createHtml("div", { class: "row" }, parseFigures));
  const note = "Each row is a decoder input, and attends to no later position.";
  const hint = dp ? "" : " For the tree and DP, pass --parser, or --ref with --conllu.";
  return createAttentionSection(title, note + hint, mmhdpa.shape, (_, head, viewState) => {
    const heatmap = drawHeatmap(selectMatrix(mmhdpa, 0, head), labels, labels);
    return [createFigure("mmhdpa", "MMHDPA", heatmap, { ...viewState, ...sideState }), ...parseFigures];
  });
}

// Highlight the hovered or focused token or word, and its arcs, throughout `article`.
// `getWeights(tokenKey)` returns the attention weights, by token key, that shade the other tokens.
function addHighlighting(article, getWeights) {
  let activeKeys;
  const updateHighlights = ({ target }) => {
    activeKeys = target.closest("[data-token]")?.dataset.token.split(" ") ?? activeKeys;
    if (!activeKeys) return;
    const hasActiveKey = (keyList) => keyList.split(" ").some((key) => activeKeys.includes(key));
    const weightMaps = activeKeys.map(getWeights);
    for (const element of article.querySelectorAll("[data-token]")) {
      element.classList.toggle("highlighted", hasActiveKey(element.dataset.token));
      if (element.tagName !== "SPAN") continue;
      const totalWeight = element.dataset.token.split(" ")
        .flatMap((key) => weightMaps.map((weightByKey) => weightByKey[key] ?? 0))
        .reduce((sum, weight) => sum + weight);
      const opacity = Math.sqrt(totalWeight / activeKeys.length);
      element.style.background = `rgb(255 146 43 / ${opacity.toFixed(2)})`;
    }
    for (const arc of article.querySelectorAll("[data-links]")) {
      arc.classList.toggle("highlighted", hasActiveKey(arc.dataset.links));
    }
  };
  return populateElement(article, {
    pointerover: updateHighlights,
    focusin: updateHighlights,
    redraw: updateHighlights,
  });
}

// Create a heatmap label for each source token and for EOS, with the token's `textField` as text.
const createSourceLabels = (sourceTokens, textField) => [
  ...sourceTokens.map((token, index) => ({
    text: token[textField] || "▁",
    romanization: token.romanization || "▁",
    tokenKey: `s${index}`,
    isRotated: true,
  })),
  { text: EOS_SYMBOL, tokenKey: `s${sourceTokens.length}` },
];

const mapWeightsToKeys = (sidePrefix, weights = []) =>
  Object.fromEntries(weights.map((weight, index) => [sidePrefix + index, weight]));

async function createChunkView(chunk) {
  const [cross, encoder, withoutM, m] = await Promise.all(
    [chunk.cross, chunk.encoder, chunk.withoutM, chunk.m].map(decodeTensor),
  );
  const rowLabels = createSourceLabels(chunk.sourceTokens, "romanization");
  const columnLabels = hasMongolianFont() ? createSourceLabels(chunk.sourceTokens, "label") : rowLabels;
  const targetLabels = createTargetLabels([...chunk.target.tokens, ""], "t");
  const topTokensElement = createHtml(
    "p", { class: "top-tokens" }, "Hover over a token to see its attention weights.",
  );
  let crossMatrix, encoderMatrix; // for the selected layer and head

  const drawCrossFigures = (layer, head, viewState) => {
    crossMatrix = selectMatrix(cross, layer, head);
    const heatmap = drawHeatmap(crossMatrix, targetLabels, columnLabels);
    return [createFigure("cross", "Attention to the source", heatmap, viewState)];
  };
  const drawEncoderFigures = (layer, head, viewState) => {
    const drawFigure = (name, caption, matrix, center) =>
      createFigure(name, caption, drawHeatmap(matrix, rowLabels, columnLabels, center), viewState);
    encoderMatrix = selectMatrix(encoder, layer, head);
    return [
      drawFigure("encoder", m ? "With M" : "The model has no M-unit", encoderMatrix),
      m && drawFigure("without-m", "Without M", selectMatrix(withoutM, layer, head)),
      m && drawFigure("m", "M: blue above 1, red below", selectMatrix(m, layer, head), 1),
    ];
  };
  const describeMissingAttention = () => {
    if (cross) return "The model exposes no encoder attention.";
    return encoder ? "The model exposes no cross-attention." : "The model exposes no attention.";
  };

  const article = createHtml(
    "article", {},
    createSection("Source and translation", "", createHtml(
      "div", { class: "row" },
      createSourceText(chunk),
      createTargetText(chunk, targetLabels, topTokensElement),
    )),
    cross && createAttentionSection(
      "Cross-attention", "Each row is the decoder's attention to the source for one output character.",
      cross.shape, drawCrossFigures,
    ),
    encoder && createAttentionSection(
      "Encoder attention", "Rows are queries, and columns are keys.",
      encoder.shape, drawEncoderFigures,
      m && rowLabels.length > MAX_SIDE_BY_SIDE_TOKENS ? ["With M", "Without M", "M"] : [],
    ),
    encoder && createInducedTreeSection(chunk),
    !(cross && encoder) && createSection("Not shown", describeMissingAttention()),
    await createSyntaxSection("Syntax of the translation", "t", chunk.target),
  );
  return addHighlighting(article, (tokenKey) => {
    const index = Number(tokenKey.slice(1));
    if (tokenKey[0] === "s") {
      return {
        ...mapWeightsToKeys("s", encoderMatrix?.[index]),
        ...mapWeightsToKeys("t", crossMatrix?.map((rowValues) => rowValues[index])),
      };
    }
    topTokensElement.textContent = "Most probable tokens: " + chunk.topTokens[index]
      .map(([token, probability]) => `${formatToken(token)} ${(100 * probability).toFixed(1)}%`)
      .join(" · ");
    return mapWeightsToKeys("s", crossMatrix?.[index]);
  });
}

// Create the section with the whole `line` and a menu of its chunks, if the line was copied, split
// or post-processed. Otherwise return null.
function createLineSection(line, chunkIndex) {
  const chunkTranslations = line.chunks.map(({ hypotheses }) => hypotheses[0][0]);
  if (chunkTranslations.length === 1 && line.translation === chunkTranslations[0]) return null;
  const options = chunkTranslations.map((text, index) =>
    createHtml("option", { value: index }, `${index + 1}. ${text.slice(0, 16)}`));
  const handleChange = ({ target }) => renderLine(Number(target.value));
  const chunkSelect = createHtml("select", { id: "chunk", change: handleChange }, options);
  chunkSelect.value = chunkIndex;
  return createSection(
    "The whole line",
    options.length
      ? "The sections below show the model's input and output, before markup and post-processing."
      : line.warning || "The line has no text to translate, so it is copied unchanged.",
    createHtml(
      "div", { class: "scroll-container" },
      createHtml("p", { class: line.isVertical ? "source vertical" : "source" }, line.rawText),
    ),
    createHtml("p", { lang: "zh-Hans", class: "source" }, line.translation),
    options.length > 1 && createHtml("label", {}, "Segment ", chunkSelect),
  );
}

async function createReferenceView(reference) {
  const text = reference.tokens.join("").replaceAll("▁", " ");
  const article = createHtml(
    "article", {},
    createSection("Reference", "", createHtml("p", { lang: "zh-Hans", class: "source" }, text)),
    await createSyntaxSection("Syntax of the reference", "r", reference),
  );
  return addHighlighting(article, () => ({}));
}

const lineSelect = document.getElementById("line");
let latestRenderId = 0;

// Display the selected line at `chunkIndex`, unless a later call supersedes this one.
async function renderLine(chunkIndex = 0) {
  const renderId = ++latestRenderId;
  const lineNumber = lineSelect.selectedIndex + 1;
  const line = pageData[lineNumber - 1];
  const chunks = line.chunks;
  lineState = { line: lineNumber };
  if (chunks.length > 1) lineState.part = chunkIndex + 1;
  setUrlParameters(lineState);
  const views = [
    createLineSection(line, chunkIndex),
    chunks[chunkIndex] && await createChunkView(chunks[chunkIndex]),
    line.reference && await createReferenceView(line.reference),
  ];
  if (renderId !== latestRenderId) return;
  const isChunkSelectFocused = document.activeElement.id === "chunk";
  mainElement.replaceChildren(...views.filter(Boolean));
  if (isChunkSelectFocused) document.getElementById("chunk")?.focus();
  mainElement.dataset.rendered = `${lineNumber}-${chunkIndex + 1}`;
}

// Return the 0-based index into `entries` that the URL parameter `name` selects, or else 0.
function getIndexFromUrl(name, entries) {
  const index = getUrlParameter(name) - 1;
  return entries[index] ? index : 0;
}

function restoreFromUrl() {
  lineSelect.selectedIndex = getIndexFromUrl("line", pageData);
  return renderLine(getIndexFromUrl("part", pageData[lineSelect.selectedIndex].chunks));
}

populateElement(lineSelect, { change: () => renderLine() }, pageData.map((line, index) =>
  createHtml("option", {}, `${index + 1}. ${line.translation.slice(0, 40)}`)));
for (const [buttonId, offset] of [["previous", -1], ["next", 1]]) {
  document.getElementById(buttonId).addEventListener("click", () => {
    lineSelect.selectedIndex = (lineSelect.selectedIndex + offset + pageData.length) % pageData.length;
    renderLine();
  });
}
await Promise.allSettled([...document.fonts].map((font) => font.load()));
await restoreFromUrl();
addEventListener("hashchange", restoreFromUrl);
