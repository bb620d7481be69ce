// A continuous episode's commands over time, and its path.

const ZOOMED_POINTS = 200;

// SVG path data through the points, broken wherever one is missing.
function line(points) {
  return points.map((xy, index) => (xy ? `${points[index - 1] ? "L" : "M"}${xy}h0` : "")).join("");
}

function extent(values) {
  return [Math.min(...values), Math.max(...values)];
}

// Draws a chart for each axis, with a cursor at the point `now`. A click calls `seek` with a time.
// Returns whether each point is in view, as a function of its place.
function drawCharts({ axes, points }, now, zoomed, seek) {
  const first = Math.max(0, Math.min(now - ZOOMED_POINTS / 2, points.length - ZOOMED_POINTS));
  const shown = zoomed ? points.slice(first, first + ZOOMED_POINTS) : points;
  const [start, end] = [shown[0].time, shown.at(-1).time];
  const x = (time) => ((1000 * (time - start)) / (end - start || 1)).toFixed(1);
  const kinds = ["driven", "dropped", "relabelled", "predicted"].filter((kind) => points.some((point) => point[kind]));

  const charts = axes.map(({ name, unit, low, high }, axis) => {
    const values = points.flatMap((point) => kinds.map((kind) => point[kind]?.[axis] ?? 0));
    const [least, most] = extent([low, high, ...values]);
    const y = (value) => (96 - (92 * (value - least)) / (most - least || 1)).toFixed(1);
    const series = (kind) => line(shown.map((point) => point[kind] && [x(point.time), y(point[kind][axis])]));
    const plot = svg(
      "svg",
      { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `${name} over time` },
      svg("path", { class: "zero", d: `M0 ${y(0)}H1000` }),
      ...kinds.map((kind) => svg("path", { class: kind, d: series(kind) })),
      svg("path", { class: "cursor", d: `M${x(points[now].time)} 0V100` }),
    );
    plot.addEventListener("click", (event) => {
      const { left, width } = plot.getBoundingClientRect();
      seek(start + ((end - start) * (event.clientX - left)) / width);
    });
    const limits = html("div", { class: "limits" }, ...[most, least].map((v) => html("span", {}, v.toFixed(2))));
    const key = axis ? [] : kinds.map((kind) => html("span", { class: `action ${kind}` }, kind));
    const caption = html("figcaption", {}, html("b", {}, name), unit ? ` in ${unit}` : " without units", ...key);
    return html("figure", { class: "chart" }, caption, limits, plot);
  });
  const times = [start, (start + end) / 2, end].map((time) => html("span", {}, clock(time)));
  $("charts").replaceChildren(...charts, html("div", { class: "ticks" }, ...times));
  return (point) => !zoomed || (first <= point && point < first + ZOOMED_POINTS);
}

function drawPath({ points }, now) {
  const places = points.map(({ position }) => position && [position[0], -position[1]]);
  const known = places.filter(Boolean);
  $("path").hidden = !known.length;
  if (!known.length) return;
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => extent(known.map((place) => place[axis])));
  const side = 1.1 * Math.max(right - left, bottom - top, 1);
  const scaled = ([x, y]) => [x - (left + right) / 2, y - (top + bottom) / 2].map((v) => ((300 * v) / side).toFixed(1));
  const dot = (place, kind) => svg("circle", { cx: scaled(place)[0], cy: scaled(place)[1], r: 6, class: kind });
  const [drawing, caption] = $("path").children;
  drawing.setAttribute("viewBox", "-150 -150 300 300");
  drawing.replaceChildren(
    svg("path", { class: "driven", d: line(places.map((place) => place && scaled(place))) }),
    dot(known[0], "start"),
    places[now] ? dot(places[now], "now") : "",
  );
  caption.textContent = `The path by odometry, in a square of ${side.toFixed(1)} m. The ring is the start.`;
}
