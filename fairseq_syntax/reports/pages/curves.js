// The report of training curves. A color identifies a variant and its validation split, a dash
// pattern identifies a seed, and a ring marks the best validation score.

const DASH_PATTERNS = ["none", "6 3", "2 3", "8 3 2 3", "12 4"];
const COLORS = ["#1864ab", "#d9480f", "#2b8a3e", "#862e9c", "#0c8599", "#a07800", "#c2255c"];
const METRIC_CHARTS = [
  { title: "Training loss", metric: "loss", isTraining: true },
  { title: "Validation loss", metric: "loss" },
  { title: "Validation accuracy", metric: "accuracy", isHigherBetter: true },
  { title: "Validation BLEU", metric: "bleu", isHigherBetter: true },
  { title: "Validation WER", metric: "wer" },
  { title: "Validation CER", metric: "cer" },
];

const xAxisSelect = document.getElementById("x-axis");
const getUniqueValues = (values) => [...new Set(values)];
const seeds = getUniqueValues(pageData.runs.map(({ seed }) => seed));
const validationSplits = getUniqueValues(
  pageData.runs.flatMap(({ history }) => history.map(({ split }) => split)),
).filter((split) => split !== "train");
const formatSeriesName = (name, split) =>
  (validationSplits.includes(split) && validationSplits.length > 1 ? `${name}, ${split}` : name);
const seriesNames = getUniqueValues(pageData.runs.flatMap(({ name }) =>
  [name, ...validationSplits.map((split) => formatSeriesName(name, split))]));
const appendSeed = (name, seed) => (seed == null ? name : `${name}, seed ${seed}`);
const getDashPattern = (seed) => DASH_PATTERNS[seeds.indexOf(seed) % DASH_PATTERNS.length];

function getColor(seriesName) {
  const index = Math.max(0, seriesNames.indexOf(seriesName));
  return COLORS[index] ?? `hsl(${(index * 137) % 360} 55% ${index % 2 ? 62 : 25}%)`;
}

// Return about five round numbers that span `values`, each as { value, label }.
function computeTicks(values) {
  const [minValue, maxValue] = [Math.min(...values), Math.max(...values)];
  const minStep = (maxValue - minValue || Math.abs(maxValue) || 1) / 5;
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= minStep);
  const firstMultiple = Math.floor(minValue / step);
  return createRange(Math.max(1, Math.ceil(maxValue / step) - firstMultiple) + 1)
    .map((index) => Number(((firstMultiple + index) * step).toPrecision(10)))
    .map((value) => ({ value, label: String(value) }));
}

// Return a function that maps the range of `ticks` linearly to `startPixel`..`endPixel`.
function createLinearScale(ticks, startPixel, endPixel) {
  const [firstValue, lastValue] = [ticks[0].value, ticks.at(-1).value];
  return (value) =>
    startPixel + ((value - firstValue) / (lastValue - firstValue || 1)) * (endPixel - startPixel);
}

const drawText = (text, x, y, anchor, angle = 0) => createSvg("text", {
  transform: `translate(${x} ${y}) rotate(${angle})`,
  "text-anchor": anchor,
  "dominant-baseline": "central",
}, text);

const drawLine = (pathData, stroke, dashPattern) => createSvg(
  "path", { d: pathData, stroke, fill: "none", "stroke-width": 1.5, "stroke-dasharray": dashPattern },
);

// Create a line chart. Each series has a `name`, [x, y] `points`, and optionally a `seed` and a
// `bestPoint`.
function createChart(seriesList, xLabel, yLabel, xTicks) {
  const [width, left, right, top, bottom] = [460, 56, 440, 10, 250];
  const allPoints = seriesList.flatMap(({ points }) => points);
  xTicks ??= computeTicks([0, ...allPoints.map(([x]) => x)]);
  const yTicks = computeTicks(allPoints.map(([, y]) => y));
  const scaleX = createLinearScale(xTicks, left, right);
  const scaleY = createLinearScale(yTicks, bottom, top);

  const curves = seriesList.map(({ name, seed, points, bestPoint }) => {
    const color = getColor(name);
    const pathData = `M${points.map(([x, y]) => `${scaleX(x)} ${scaleY(y)}`).join("L")}`;
    return createSvg(
      "g", { class: "series" },
      drawLine(pathData, color, getDashPattern(seed)),
      points.map(([x, y]) => createSvg(
        "circle", { cx: scaleX(x), cy: scaleY(y), r: points.length > 25 ? 1.5 : 2.5, fill: color },
        createSvg("title", {}, `${appendSeed(name, seed)}: ${y.toFixed(2)}`),
      )),
      bestPoint && createSvg("circle", {
        class: "best-point",
        cx: scaleX(bestPoint.x),
        cy: scaleY(bestPoint.y),
        r: 6,
        fill: "none",
        stroke: color,
        "stroke-width": 2,
      }),
    );
  });

  const legendEntries = getUniqueValues(seriesList.map(({ name }) => name))
    .map((name) => [name, getColor(name), "none"]);
  const chartSeeds = getUniqueValues(seriesList.map(({ seed }) => seed));
  if (chartSeeds.length > 1) {
    legendEntries.push(...chartSeeds.map((seed) => [`Seed ${seed}`, "#555", getDashPattern(seed)]));
  }
  let [legendX, legendY] = [left, bottom + 58];
  const legend = legendEntries.map(([label, stroke, dashPattern]) => {
    const entryWidth = 46 + measureTextWidth(label, 13);
    if (legendX > left && legendX + entryWidth > width) [legendX, legendY] = [left, legendY + 18];
    const entryX = legendX;
    legendX += entryWidth;
    return [
      drawLine(`M${entryX} ${legendY} h26`, stroke, dashPattern),
      drawText(label, entryX + 32, legendY, "start"),
    ];
  });

  const svgRoot = createSvgRoot(
    width, legendY + 14,
    yTicks.map(({ value, label }) => [
      drawLine(`M${left} ${scaleY(value)} H${right}`, "#e4e7ec"),
      drawText(label, left - 6, scaleY(value), "end"),
    ]),
    xTicks.map(({ value, label }) => drawText(label, scaleX(value), bottom + 14, "middle")),
    drawText(xLabel, (left + right) / 2, bottom + 34, "middle"),
    drawText(yLabel, 10, (top + bottom) / 2, "middle", -90),
    curves,
    legend,
  );
  svgRoot.classList.add("chart");
  const figureName = yLabel.toLowerCase().replaceAll(" ", "-");
  const figure = createFigure(figureName, yLabel, svgRoot, { by: xLabel.toLowerCase() });
  const notes = seriesList.map(({ bestPoint }) =>
    bestPoint && createHtml("p", { class: "note" }, bestPoint.description));
  return populateElement(figure, {}, notes);
}

// Create the chart of `metric` against the selected x-axis, or return false if no run logged it.
function createMetricChart({ title, metric, isTraining = false, isHigherBetter = false }) {
  const getX = (record) =>
    (xAxisSelect.value === "minutes" ? record.seconds / 60 : record[xAxisSelect.value]);
  const isBetter = (record, otherRecord) =>
    (isHigherBetter ? record[metric] > otherRecord[metric] : record[metric] < otherRecord[metric]);
  const seriesList = pageData.runs.flatMap(({ name, seed, history }) => {
    const metricRecords = history.filter((record) =>
      metric in record && (record.split === "train") === isTraining);
    return getUniqueValues(metricRecords.map(({ split }) => split)).map((split) => {
      const records = metricRecords.filter((record) => record.split === split);
      const bestRecord = records.reduce((bestSoFar, record) =>
        (isBetter(record, bestSoFar) ? record : bestSoFar));
      const seriesName = formatSeriesName(name, split);
      const description = `${appendSeed(seriesName, seed)}: best ${bestRecord[metric].toFixed(2)} `
        + `at epoch ${bestRecord.epoch}, update ${bestRecord.updates}, `
        + `after ${(bestRecord.seconds / 60).toFixed(1)} min`;
      return {
        name: seriesName,
        seed,
        points: records.map((record) => [getX(record), record[metric]]),
        bestPoint: !isTraining && { x: getX(bestRecord), y: bestRecord[metric], description },
      };
    });
  });
  return seriesList.length > 0 && createChart(seriesList, xAxisSelect.selectedOptions[0].text, title);
}

function createBleuByLengthSection() {
  const { bleuByLength, lengthBuckets } = pageData;
  const seriesList = bleuByLength.map(([name, scores]) =>
    ({ name, points: scores.map(([bucket, bleu]) => [lengthBuckets.indexOf(bucket), bleu]) }));
  const bucketIndices = seriesList.flatMap(({ points }) => points.map(([index]) => index));
  const xTicks = getUniqueValues(bucketIndices)
    .map((index) => ({ value: index, label: lengthBuckets[index] }));
  return xTicks.length > 0 && createSection(
    "BLEU by sentence length", "",
    createChart(seriesList, "Characters in the reference", "BLEU", xTicks),
  );
}

function renderPage() {
  const { tableRows, tableNote } = pageData;
  const charts = METRIC_CHARTS.map(createMetricChart);
  const sections = [
    createSection("Curves", "", createHtml("div", { class: "row" }, charts)),
    tableRows.length > 0
      && createSection("Results", tableNote.replaceAll("`", ""), createTable(tableRows)),
    createBleuByLengthSection(),
  ];
  mainElement.replaceChildren(...sections.filter(Boolean));
  mainElement.dataset.rendered = xAxisSelect.value;
}

function restoreFromUrl() {
  xAxisSelect.value = getUrlParameter("across");
  xAxisSelect.selectedIndex = Math.max(0, xAxisSelect.selectedIndex); // -1 for an unknown value
  renderPage();
}

xAxisSelect.addEventListener("change", () => {
  setUrlParameters({ across: xAxisSelect.value });
  renderPage();
});
addEventListener("hashchange", restoreFromUrl);
restoreFromUrl();
