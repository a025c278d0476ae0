// Heatmaps and dependency trees. A label has a `text`, the `tokenKey` of the token that it names,
// and `isRotated` if it runs downward. Rotation also makes Traditional Mongolian vertical.

const BLUE = "#1864ab";
const RED = "#c92a2a";
const tooltip = document.body.appendChild(createHtml("div", { id: "tooltip" }));

// Decompress a tensor from `_encode_tensor` in inspection_data.py into its 8-bit `levels`.
async function decodeTensor(encodedTensor) {
  if (!encodedTensor) return null;
  const bytes = Uint8Array.from(atob(encodedTensor.bytes), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return { ...encodedTensor, levels: new Uint8Array(await new Response(stream).arrayBuffer()) };
}

// Return the dequantized [query, key] matrix of one `layer` and `head`. If either is "mean",
// average over that dimension.
function selectMatrix({ shape, low, high, levels }, layer, head) {
  const [layerCount, headCount, rowCount, columnCount] = shape;
  const getIndices = (selection, length) =>
    (selection === "mean" ? createRange(length) : [Number(selection)]);
  const offsets = getIndices(layer, layerCount).flatMap((layerIndex) =>
    getIndices(head, headCount).map((headIndex) =>
      (layerIndex * headCount + headIndex) * rowCount * columnCount));
  const sums = new Float32Array(rowCount * columnCount);
  for (const offset of offsets) {
    for (let i = 0; i < sums.length; i++) sums[i] += levels[offset + i];
  }
  const scale = (high - low) / 255 / offsets.length;
  return createRange(rowCount).map((row) =>
    createRange(columnCount).map((column) => low + sums[row * columnCount + column] * scale));
}

const measureMaxWidth = (labels, fontSize) =>
  Math.max(0, ...labels.map(({ text }) => measureTextWidth(text, fontSize)));

function drawLabel({ text, tokenKey, isRotated }, x, y, anchor, fontSize) {
  const transform = `translate(${x} ${y})${isRotated ? " rotate(90)" : ""}`;
  const style = { "text-anchor": anchor, "dominant-baseline": "central", "font-size": fontSize };
  return createSvg("text", { transform, ...style, "data-token": tokenKey }, text);
}

const drawRect = (x, y, width, height, attributes) =>
  createSvg("rect", { x, y, width, height, ...attributes });

// Draw `matrix` as a heatmap. With a `center`, values above it are blue and values below it red.
function drawHeatmap(matrix, rowLabels, columnLabels, center = null) {
  const [cellSize, fontSize] = [22, 17];
  const left = Math.ceil(measureMaxWidth(rowLabels, fontSize)) + 8;
  const rotatedLabels = columnLabels.filter((label) => label.isRotated);
  const top = Math.ceil(Math.max(cellSize, measureMaxWidth(rotatedLabels, fontSize))) + 8;
  const [width, height] = [columnLabels.length * cellSize, rowLabels.length * cellSize];

  // All cells with the same value share one path: a long sentence has too many cells for one
  // element each.
  const pathByValue = new Map();
  matrix.forEach((rowValues, row) => rowValues.forEach((value, column) => {
    const roundedValue = Math.round(1000 * value) / 1000;
    pathByValue.set(roundedValue, `${pathByValue.get(roundedValue) ?? ""}M${column} ${row}h1v1h-1z`);
  }));
  const neutralValue = center ?? 0;
  const getDeviation = (value) => Math.abs(value - neutralValue);
  const maxDeviation = center == null ? 1 : Math.max(...[...pathByValue.keys()].map(getDeviation)) || 1;
  const getFillStyle = (value) => ({
    fill: value > neutralValue ? BLUE : RED,
    "fill-opacity": Math.sqrt(getDeviation(value) / maxDeviation).toFixed(3),
  });
  const cellPaths = [...pathByValue].map(([value, pathData]) => value !== neutralValue
    && createSvg("path", { d: pathData, ...getFillStyle(value), "data-value": value }));

  const rowLabelElements = rowLabels.map((label, row) =>
    drawLabel({ ...label, isRotated: false }, left - 4, top + (row + 0.5) * cellSize, "end", fontSize));
  const columnLabelElements = columnLabels.map((label, column) => {
    const x = left + (column + 0.5) * cellSize;
    return label.isRotated
      ? drawLabel(label, x, top - 4, "end", fontSize)
      : drawLabel(label, x, top - cellSize / 2, "middle", fontSize);
  });
  const rowHitAreas = rowLabels.map(({ tokenKey, text }, row) =>
    drawRect(left, top + row * cellSize, width, cellSize, {
      fill: "none",
      "pointer-events": "all",
      "data-token": tokenKey,
      pointermove: ({ clientX, target }) => {
        const column = Math.floor((clientX - target.getBoundingClientRect().left) / cellSize);
        if (!columnLabels[column]) return;
        columnLabelElements.forEach((element, index) =>
          element.classList.toggle("highlighted", index === column));
        const columnText = columnLabels[column].romanization ?? columnLabels[column].text;
        tooltip.textContent = `${text} → ${columnText}: ${matrix[row][column].toFixed(2)}`;
      },
      pointerleave: () => tooltip.replaceChildren(),
    }));
  const drawStickyGroup = (groupWidth, groupHeight, labelElements) => createSvg(
    "g", { class: "sticky-labels" },
    drawRect(0, 0, groupWidth, groupHeight, { fill: "#fff" }),
    labelElements,
  );

  const transform = `translate(${left} ${top}) scale(${cellSize})`;
  const svgRoot = createSvgRoot(
    left + width + 2, top + height + 2,
    createSvg("g", { transform, "shape-rendering": "crispEdges", "pointer-events": "none" }, cellPaths),
    drawRect(left, top, width, height, { fill: "none", stroke: "#b9c0cc" }),
    rowHitAreas,
    drawStickyGroup(left + width + 2, top - 1, columnLabelElements),
    drawStickyGroup(left - 1, top + height + 2, rowLabelElements),
    drawStickyGroup(left - 1, top - 1, []),
  );
  const scaleValues = center == null
    ? [0, 0.05, 0.25, 0.5, 1]
    : [-1, -0.25, 0, 0.25, 1].map((fraction) => center + fraction * maxDeviation);
  svgRoot.createColorScale = () => scaleValues.map((value, index) => [
    drawRect(56 * index, 0, 56, 14, { ...getFillStyle(value), stroke: "#b9c0cc" }),
    createSvg("text", { x: 56 * index + 28, y: 30, "text-anchor": "middle" }, value.toFixed(2)),
  ]);
  return svgRoot;
}

// Draw a dependency tree. Each of `words` has a `text`, `isRotated`, the `tokenKeys` of its tokens,
// and a 1-based `head`, which is 0 for a root.
function drawTree(words) {
  const [fontSize, levelHeight] = [20, 13];
  let nextX = 4;
  const wordCenters = words.map(({ text, isRotated }) => {
    const width = Math.max(30, isRotated ? 0 : measureTextWidth(text, fontSize) + 14);
    nextX += width;
    return nextX - width / 2;
  });

  // Lay out short arcs first, each one level above the highest arc that it spans.
  const getArcLength = ({ headIndex, dependentIndex }) => Math.abs(headIndex - dependentIndex);
  const arcs = words
    .map(({ head }, dependentIndex) => ({ headIndex: head - 1, dependentIndex }))
    .filter(({ headIndex }) => headIndex >= 0)
    .sort((leftArc, rightArc) => getArcLength(leftArc) - getArcLength(rightArc));
  const gapLevels = words.map(() => 0); // the level of the highest arc over the gap after each word
  for (const arc of arcs) {
    const start = Math.min(arc.headIndex, arc.dependentIndex);
    const end = Math.max(arc.headIndex, arc.dependentIndex);
    arc.level = 1 + Math.max(...gapLevels.slice(start, end));
    gapLevels.fill(arc.level, start, end);
  }

  const baseline = (Math.max(...gapLevels) + 1) * levelHeight + 6;
  const drawArrow = (pathData, wordIndices) => createSvg("path", {
    d: `${pathData} m-3 -6 l3 6 l3 -6`,
    fill: "none",
    stroke: BLUE,
    "stroke-linejoin": "round",
    "data-links": wordIndices.flatMap((index) => words[index].tokenKeys).join(" "),
  });
  const arcArrows = arcs.map(({ headIndex, dependentIndex, level }) => {
    const startX = wordCenters[headIndex] + 5 * Math.sign(dependentIndex - headIndex);
    return drawArrow(
      `M${startX} ${baseline} v${-level * levelHeight} H${wordCenters[dependentIndex]} V${baseline}`,
      [headIndex, dependentIndex],
    );
  });
  const rootArrows = words.map(({ head }, index) =>
    head === 0 && drawArrow(`M${wordCenters[index]} 2 V${baseline}`, [index]));
  const rotatedWords = words.filter((word) => word.isRotated);
  const labelHeight = Math.max(fontSize, measureMaxWidth(rotatedWords, fontSize)) + 14;
  const labelElements = words.map((word, index) => {
    const label = { ...word, tokenKey: word.tokenKeys.join(" ") };
    return word.isRotated
      ? drawLabel(label, wordCenters[index], baseline + 6, "start", fontSize)
      : drawLabel(label, wordCenters[index], baseline + 16, "middle", fontSize);
  });
  return createSvgRoot(nextX + 4, Math.ceil(baseline + labelHeight), arcArrows, rootArrows, labelElements);
}
