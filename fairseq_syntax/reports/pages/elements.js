// DOM and SVG construction for all pages. Text is inserted only as text nodes, never as markup.

const pageData = JSON.parse(document.getElementById("data").textContent);
const mainElement = document.querySelector("main");

// Set `attributes` on `element`, append `children`, and return `element`. An attribute whose value
// is a function becomes an event listener. Falsy children other than 0 are skipped.
function populateElement(element, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

const createHtml = (tag, attributes, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

const createSvg = (tag, attributes, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const createRange = (length) => Array.from({ length }, (_, index) => index);

const createSection = (title, note, ...children) => createHtml(
  "section", {},
  createHtml("h2", {}, title),
  note && createHtml("p", { class: "note" }, note),
  children,
);

const isTraditional = (text) => /[\u1820-\u18aa]/.test(text);

const FONT_FAMILY = 'Embedded, "Noto Sans Mongolian", "Mongolian Baiti", system-ui, sans-serif';
const measurementContext = document.createElement("canvas").getContext("2d");

function measureTextWidth(text, fontSize) {
  measurementContext.font = `${fontSize}px ${FONT_FAMILY}`;
  return measurementContext.measureText(text).width;
}

// Create an <svg> element. Its style is in attributes, so that a saved copy needs no style sheet.
function createSvgRoot(width, height, ...children) {
  const viewport = { width, height, viewBox: `0 0 ${width} ${height}` };
  const style = { "font-family": FONT_FAMILY, "font-size": 13, fill: "#1c2430" };
  return createSvg("svg", { ...viewport, ...style }, children);
}

// The URL fragment stores the view state, so that the Back button and links restore the view.
const getUrlParameter = (name) => new URLSearchParams(location.hash.slice(1)).get(name);
const setUrlParameters = (parameters) =>
  history.replaceState(null, "", `#${new URLSearchParams(parameters)}`);

// Render an SVG <text> element to a high-resolution <image>. Traditional script is saved this way
// because most programs ignore a font that is embedded in an SVG file.
function rasterizeText(textElement) {
  const pixelRatio = 6;
  const text = textElement.textContent;
  const fontSize = Number(textElement.getAttribute("font-size"));
  const width = Math.ceil(measureTextWidth(text, fontSize)) + 2;
  const height = 2 * fontSize;
  const canvas = createHtml("canvas", { width: pixelRatio * width, height: pixelRatio * height });
  const context = canvas.getContext("2d");
  context.scale(pixelRatio, pixelRatio);
  context.font = `${fontSize}px ${FONT_FAMILY}`;
  context.textBaseline = "middle";
  context.fillStyle = "#1c2430";
  context.fillText(text, 1, fontSize);
  const x = -width * { start: 0, middle: 0.5, end: 1 }[textElement.getAttribute("text-anchor")];
  const transform = textElement.getAttribute("transform");
  return createSvg(
    "image", { transform, x, y: -fontSize, width, height, href: canvas.toDataURL() },
    createSvg("title", {}, text),
  );
}

// Download `svgRoot` with its caption and, for a heatmap, its color scale. `viewState`, such as
// { line: 3, head: 2 }, is appended to the caption and to the file name.
function downloadFigure(svgRoot, name, caption, viewState) {
  const svgCopy = svgRoot.cloneNode(true);
  for (const group of svgCopy.querySelectorAll(".sticky-labels")) group.removeAttribute("transform");
  for (const label of svgCopy.querySelectorAll("text[text-anchor][font-size]")) {
    if (isTraditional(label.textContent)) label.replaceWith(rasterizeText(label));
  }
  const stateLabels = Object.entries(viewState).map((entry) => entry.join(" "));
  const title = [caption.replace(/\.$/, ""), ...stateLabels].join(", ");
  const width = Number(svgRoot.getAttribute("width"));
  const height = Number(svgRoot.getAttribute("height"));
  const colorScale = svgRoot.createColorScale?.();
  const exportRoot = createSvgRoot(
    Math.max(width, measureTextWidth(title, 13) + 12, 300), height + (colorScale ? 72 : 30),
    createSvg("rect", { width: "100%", height: "100%", fill: "#fff" }),
    svgCopy,
    createSvg("text", { x: 4, y: height + 20 }, title),
    colorScale && createSvg("g", { transform: `translate(4 ${height + 32})` }, colorScale),
  );
  const blob = new Blob([new XMLSerializer().serializeToString(exportRoot)], { type: "image/svg+xml" });
  const filename = `${[name, ...stateLabels].join("-").replaceAll(" ", "-")}.svg`;
  createHtml("a", { href: URL.createObjectURL(blob), download: filename }).click();
}

// Wrap `svgRoot` in a scrollable <figure> with a caption and a download button.
function createFigure(name, caption, svgRoot, viewState = {}) {
  const handleClick = () => downloadFigure(svgRoot, name, caption, viewState);
  // Keep a heatmap's column labels, row labels and corner, in that order, in view.
  const handleScroll = ({ target: { scrollLeft, scrollTop } }) => {
    const offsets = [`0 ${scrollTop}`, `${scrollLeft} 0`, `${scrollLeft} ${scrollTop}`];
    svgRoot.querySelectorAll(".sticky-labels").forEach((group, index) =>
      group.setAttribute("transform", `translate(${offsets[index]})`));
  };
  return createHtml(
    "figure", { "data-name": name },
    createHtml("figcaption", {}, caption, createHtml("button", { click: handleClick }, "Save as SVG")),
    createHtml("div", { class: "scroll-container", scroll: handleScroll }, svgRoot),
  );
}

function createTable([header, ...rows]) {
  const createRow = (cellTag, cells) =>
    createHtml("tr", {}, cells.map((cell) => createHtml(cellTag, {}, cell)));
  return createHtml(
    "div", { class: "scroll-container" },
    createHtml("table", {}, createRow("th", header), rows.map((cells) => createRow("td", cells))),
  );
}
