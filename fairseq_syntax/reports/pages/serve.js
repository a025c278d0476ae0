// The web page of `serve`. A selected spelling becomes a correction, which the server applies to
// all inflected forms of the word.

const DEBOUNCE_MILLISECONDS = 200;
const MAX_LISTED_LINES = 10;

// Maps a lowercase source word to the selected spelling, `text`, and all its `candidates`.
const corrections = new Map();

const targetSelect = document.getElementById("target");
const inputElement = createHtml(
  "textarea", { id: "input", "aria-label": "Text", input: handleInput, autofocus: "" },
);
const outputElement = createHtml("div", { id: "output", "aria-live": "polite" });
const statusElement = createHtml("p", { id: "status", role: "status" });
const alternativesElement = createHtml("div", { id: "alternatives" });
const correctionsElement = createHtml("p", { id: "corrections" });
const fileInput = createHtml("input", {
  type: "file",
  accept: pageData.fileSuffixes.join(),
  change: () => fileInput.files[0] && uploadFile(fileInput.files[0]),
});

// POST `fields` to `path` with the target language and the corrections. Return the JSON response,
// or throw the server's error message.
async function postForm(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  body.append("target", targetSelect.value);
  const spellingByWord = Object.fromEntries([...corrections].map(([word, { text }]) => [word, text]));
  body.append("corrections", JSON.stringify(spellingByWord));
  const response = await fetch(path, { method: "POST", body });
  const responseBody = await response.json();
  if (!response.ok) throw new Error(responseBody.error);
  return responseBody;
}

const createWordSpan = (text) =>
  createHtml("span", { class: isTraditional(text) ? "vertical" : null }, text);

function showAlternatives({ sourceWord, candidates }) {
  const selectSpelling = (text) => {
    corrections.set(sourceWord.toLowerCase(), { text, candidates });
    alternativesElement.replaceChildren();
    updateOutput();
  };
  const buttons = candidates.map(({ text, score }) => createHtml(
    "button", { click: () => selectSpelling(text) },
    createWordSpan(text), createHtml("small", {}, `${Math.round(100 * score)}%`),
  ));
  alternativesElement.replaceChildren(createHtml("div", {}, createWordSpan(sourceWord)), ...buttons);
  buttons[0].focus();
}

// Create the paragraph for one output line, with a button for each word that has alternatives.
function createOutputLine({ text, alternatives }, sourceLine) {
  const ambiguityBySpelling = new Map();
  for (const [sourceWord, { text: spelling, candidates }] of corrections) {
    if (sourceLine.toLowerCase().includes(sourceWord)) {
      ambiguityBySpelling.set(spelling, { sourceWord, candidates });
    }
  }
  for (const [sourceWord, candidates] of Object.entries(alternatives)) {
    for (const { text: spelling } of candidates) {
      ambiguityBySpelling.set(spelling, { sourceWord, candidates });
    }
  }
  const nodes = text.split(/([\p{L}\p{M}\u180e\u202f]+)/u).map((token) => {
    const ambiguity = ambiguityBySpelling.get(token.toLowerCase());
    if (!ambiguity) return token;
    return createHtml("span", {
      class: "ambiguous",
      role: "button",
      tabindex: 0,
      click: () => showAlternatives(ambiguity),
      keyup: ({ key }) => key === "Enter" && showAlternatives(ambiguity),
    }, token);
  });
  const paragraph = createHtml("p", {}, nodes);
  // Merge adjacent text nodes: Chromium drops the rest of a line after one that ends in a joiner.
  paragraph.normalize();
  return paragraph;
}

function updateCorrectionsLink() {
  const rows = [...corrections].map(([sourceWord, { text }]) => `${sourceWord}\t${text}\n`);
  const href = URL.createObjectURL(new Blob(rows, { type: "text/tab-separated-values" }));
  const link = createHtml(
    "a", { href, download: "corrections.tsv" }, `Download your corrections (${corrections.size})`,
  );
  correctionsElement.replaceChildren(...(corrections.size ? [link, " for convert --corrections"] : []));
}

function formatWarnings(warnings) {
  if (!warnings.length) return "";
  const lineNumbers = warnings.slice(0, MAX_LISTED_LINES).map(({ line }) => line).join(", ");
  return ` Line ${lineNumbers}${warnings.length > MAX_LISTED_LINES ? ", …" : ""}: ${warnings[0].message}.`;
}

let latestRequestId = 0;
let debounceTimer = 0;

// Send the input to the server and display the response, unless a later call supersedes this one.
async function updateOutput() {
  const requestId = ++latestRequestId;
  const sourceText = inputElement.value;
  const linesOrError = await postForm("alternatives", { q: sourceText }).catch((error) => error);
  if (requestId !== latestRequestId) return;
  const hasFailed = linesOrError instanceof Error;
  const outputLines = hasFailed ? [] : linesOrError;
  const warnings = outputLines.flatMap(({ warning: message }, index) =>
    (message ? [{ line: index + 1, message }] : []));
  statusElement.textContent = hasFailed ? linesOrError.message : formatWarnings(warnings);
  const sourceLines = sourceText.split("\n");
  outputElement.replaceChildren(
    ...outputLines.map((line, index) => createOutputLine(line, sourceLines[index])),
  );
  outputElement.classList.toggle("vertical", isTraditional(outputElement.textContent));
  outputElement.lang = targetSelect.value;
  updateCorrectionsLink();
  mainElement.dataset.rendered = requestId;
}

function handleInput() {
  inputElement.classList.toggle("vertical", isTraditional(inputElement.value));
  alternativesElement.replaceChildren();
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(updateOutput, DEBOUNCE_MILLISECONDS);
}

async function uploadFile(file) {
  statusElement.textContent = `Processing ${file.name}…`;
  try {
    const { translatedFileUrl: href, warnings = [] } = await postForm("translate_file", { file });
    statusElement.replaceChildren(
      createHtml("a", { href }, `Download translated-${file.name}`), formatWarnings(warnings),
    );
  } catch (error) {
    statusElement.textContent = error.message;
  }
  fileInput.value = "";
}

const targetCodes = new Set(pageData.languages.flatMap(({ targets }) => targets));
populateElement(targetSelect, { change: handleInput }, pageData.languages
  .filter(({ code }) => code !== "mn" && targetCodes.has(code))
  .map(({ code, name }) =>
    createHtml("option", { value: code, selected: code === "zh" ? "" : null }, name)));
populateElement(document.documentElement, {
  dragover: (event) => event.preventDefault(),
  drop: (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    uploadFile(event.dataTransfer.files[0]);
  },
});
mainElement.append(
  createHtml(
    "section", {},
    createHtml("div", { class: "panes" }, inputElement, outputElement),
    statusElement, alternativesElement, correctionsElement,
  ),
  createSection("Document", `Drop a file on this page, or select one. ${pageData.limitsMessage}`, fileInput),
);
await updateOutput();
