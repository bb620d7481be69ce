// The episode viewer. Recorded text only ever becomes text nodes, never markup.
"use strict";

const $ = (id) => document.getElementById(id);
const { actions, episodes } = JSON.parse($("episodes").textContent);
const ROWS = ["near", "mid", "far"];
const SIDES = ["left", "centre", "right"];
const FULL_SHADE = 0.2; // metres from the plane
let episode, place, timer;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS($("grid").namespaceURI, tag), attributes, children);

const colour = (action) => (actions.includes(action) ? `a${actions.indexOf(action) % 10}` : "");
const chip = (action) => html("span", { class: `action ${colour(action)}` }, action);
const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);
const percent = (share) => `${Math.round(100 * share)}%`;
const degrees = (radians) => `${Math.round((radians * 180) / Math.PI)}°`;
const compared = (step) => Boolean(step.label && step.clone);
const disagrees = (step) => compared(step) && step.label !== step.clone.action;
const tests = (step) => (step.clone?.action && step.clone.reason ? step.clone.reason.split(" and ") : []);

function openEpisode(index) {
  episode = episodes[index];
  const { steps, trainedOn } = episode;
  const both = steps.filter(compared).length;
  const differing = steps.filter(disagrees).length;
  const remarks = [
    both && `The clone agrees on ${both - differing} of ${both} demonstrated steps.`,
    steps.length < episode.length && `Only the first ${steps.length} of ${episode.length} looks are shown.`,
    episode.note && `Note: ${episode.note}`,
  ];
  $("about").replaceChildren(
    episode.simulated ? badge("Simulated", "simulated") : badge("Real robot", "real"),
    trainedOn === null ? "" : badge(trainedOn ? "The clone was trained on this" : "New to the clone"),
    ...episode.tags.map((tag) => badge(tag)),
    remarks.filter(Boolean).join(" "),
  );
  $("disagreement").disabled = !differing;
  drawTimeline(steps);
  show(0);
}

function drawTimeline(steps) {
  const lanes = Object.entries({
    Demonstrator: (step) => colour(step.label),
    Driven: (step) => (steps.some((each) => each.executed && !each.label) ? colour(step.executed) : ""),
    Clone: (step) => colour(step.clone?.action),
    Disagreements: (step) => (disagrees(step) ? "disagrees" : ""),
    Events: (step) => (step.events.length ? "event" : ""),
  }).filter(([, shade]) => steps.some(shade));
  $("lanes").textContent = lanes.map(([name]) => name).join("\n");
  $("timeline").replaceChildren(
    ...steps.map((step, index) => {
      const marks = lanes.map(([, shade]) => html("i", { class: shade(step) }));
      const column = html("div", { title: `Step ${step.number}` }, ...marks);
      column.addEventListener("click", () => show(index));
      return column;
    }),
  );
}

function show(index) {
  const { steps } = episode;
  place = Math.max(0, Math.min(index, steps.length - 1));
  const step = steps[place];
  $("place").textContent = `Step ${step.number} of ${steps.at(-1).number}`;
  [...$("timeline").children].forEach((column, at) => column.classList.toggle("now", at === place));
  $("pictures").replaceChildren(...step.pictures.map((each) => picture(each, step.pictures[0])));
  $("events").replaceChildren(...step.events.map((text) => html("li", {}, text)));
  drawTerrain(step);
  drawChoices(step);
  drawReason(step);
}

function picture({ caption, src, heat }, frame) {
  const image = html("img", { src: src ?? frame.src, alt: caption });
  const shown = heat ? html("div", { class: "overlay" }, image, glow(heat)) : image;
  return html("figure", {}, shown, html("figcaption", {}, caption));
}

// One pixel per place in the feature map; the browser smooths it over the frame.
function glow(heat) {
  const canvas = html("canvas", { width: heat[0].length, height: heat.length });
  const pixels = heat.flat().flatMap((evidence) => [255, 220 - 170 * evidence, 0, 190 * evidence ** 2]);
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(pixels), canvas.width), 0, 0);
  return canvas;
}

function drawTerrain(step) {
  $("terrain").hidden = !episode.window;
  const { features } = step;
  const rule = tests(step).length ? "Outlined cells are in the rule. " : "";
  $("attitude").textContent = features
    ? `${rule}Roll ${degrees(features.roll)}, pitch ${degrees(features.pitch)}.`
    : "";
  $("grid").replaceChildren();
  if (!features) return;
  const [near, far] = episode.window.x;
  ROWS.forEach((row, r) => {
    const middle = (near + ((far - near) * (r + 0.5)) / 3).toFixed(2);
    $("grid").append(
      svg("text", { transform: `translate(18 ${250 - 100 * r}) rotate(-90)` }, `${row}, ${middle} m`),
      svg("text", { x: 80 + 100 * r, y: 315 }, SIDES[r]),
      ...SIDES.map((side, s) => cell(step, `${row}_${side}`, step.coverage[3 * r + s], 30 + 100 * s, 200 - 100 * r)),
    );
  });
}

function cell(step, name, coverage, x, y) {
  const [row, column, height] = ["row", "col", "height"].map((part) => step.features[`${name}_${part}`]);
  const square = { x: 2, y: 2, width: 96, height: 96, rx: 6 };
  const group = svg("g", { transform: `translate(${x} ${y})` }, svg("rect", { ...square, fill: "#f4f6f9" }));
  if (coverage) {
    const shade = height < 0 ? "#2f74d0" : "#e8710a";
    const across = 7 + 9.55 * column;
    const down = 93 - 9.55 * row;
    const centimetres = `${height < 0 ? "−" : "+"}${Math.abs(100 * height).toFixed(1)}`;
    const textDown = row < 4.5 ? 26 : 70; // in the half that the obstacle is not in
    group.append(
      svg("rect", { ...square, fill: shade, opacity: 0.55 * Math.min(1, Math.abs(height) / FULL_SHADE) }),
      svg("circle", { cx: across, cy: down, r: 5, fill: shade, stroke: "#fff" }),
      svg("text", { x: 50, y: textDown, class: "height" }, centimetres),
      svg("text", { x: 50, y: textDown + 13 }, `${percent(coverage)} seen`),
    );
  } else {
    group.append(svg("text", { x: 50, y: 53 }, "not seen"));
  }
  if (tests(step).some((test) => test.startsWith(name))) group.append(svg("rect", { ...square, class: "tested" }));
  return group;
}

function drawChoices(step) {
  const { label, clone, executed } = step;
  const verdict = disagrees(step) ? badge("disagrees", "disagrees") : badge("agrees", "agrees");
  const rows = [
    label && [step.demonstrator, chip(label)],
    clone && ["Clone", clone.action ? chip(clone.action) : "no action", compared(step) ? verdict : ""],
    executed !== label && ["Driven", executed ? chip(executed) : "nothing"],
    !executed && !label && ["Driven", "nothing"],
  ];
  $("choices").replaceChildren(
    ...rows.filter(Boolean).flatMap(([who, ...what]) => [html("dt", {}, who), html("dd", {}, ...what)]),
  );
  const bars = (clone?.scores ?? []).flatMap((score, index) => [
    chip(actions[index]),
    html("div", { class: `bar ${colour(actions[index])}` }, html("i", { style: `width: ${percent(score)}` })),
    html("span", {}, percent(score)),
  ]);
  $("scores").replaceChildren(html("div", { class: "bars" }, ...bars));
}

function drawReason(step) {
  const row = (tag, ...cells) => html("tr", {}, ...cells.map((text) => html(tag, {}, text)));
  const rows = tests(step).map((test) => row("td", test, step.features?.[test.split(" ")[0]] ?? ""));
  $("reason").replaceChildren(
    rows.length ? html("table", {}, row("th", "The clone's reason", "Measured"), ...rows) : (step.clone?.reason ?? ""),
  );
}

function play(on) {
  clearInterval(timer);
  timer = on && setInterval(() => (place + 1 < episode.steps.length ? show(place + 1) : play(false)), 400);
  $("play").textContent = on ? "Pause" : "Play";
}

function nextDisagreement() {
  const later = episode.steps.findIndex((step, index) => index > place && disagrees(step));
  show(later < 0 ? episode.steps.findIndex(disagrees) : later);
}

if (episodes.length) {
  $("episode").append(...episodes.map((each) => new Option(`${each.name} · ${each.driver} · ${each.outcome}`)));
  $("episode").addEventListener("change", (event) => openEpisode(event.target.selectedIndex));
  $("back").addEventListener("click", () => show(place - 1));
  $("next").addEventListener("click", () => show(place + 1));
  $("play").addEventListener("click", () => play(!timer));
  $("disagreement").addEventListener("click", nextDisagreement);
  document.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move && !event.altKey && event.target !== $("episode")) show(place + move);
  });
  openEpisode(0);
}
