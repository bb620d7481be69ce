// The episode viewer. The address names the episode and the step, as in #episode=NAME&step=3.

const FRAME_TIME = 400; // milliseconds
const viewable = episodes.filter((each) => each.steps.length);
let episode, place, timer, zoomed;

const compared = (step) => Boolean(step.label && step.clone);

function openEpisode(index) {
  episode = viewable[index];
  $("episode").selectedIndex = index;
  const { steps, points, familiarity } = episode;
  const both = steps.filter(compared).length;
  const differing = steps.filter((step) => step.disagrees).length;
  const agreement = both && !points.length && `The clone agrees on ${both - differing} of ${both} demonstrated steps.`;
  $("about").replaceChildren(
    episode.simulated ? badge("Simulated", "simulated") : badge("Real robot", "real"),
    ...[familiarity, ...episode.tags].filter(Boolean).map((text) => badge(text)),
    [agreement, ...episode.remarks].filter(Boolean).join(" "),
  );
  $("more").replaceChildren(episode.crowded ? copyable("More pictures", pageCommand(episode)) : "");
  $("disagreement").disabled = !differing;
  $("zoom").hidden = points.length <= ZOOMED_POINTS;
  drawTimeline(steps);
}

function drawTimeline(steps) {
  const unlabelled = steps.some((step) => step.executed && step.executed !== step.label);
  const patchy = steps.some((step) => !step.pictures);
  const lanes = Object.entries({
    Label: (step) => colour(step.label),
    Driven: (step) => (unlabelled ? colour(step.executed) : ""),
    Clone: (step) => colour(step.clone?.action),
    Disagreements: (step) => (step.disagrees ? "disagrees" : ""),
    "Held out": (step) => (step.heldOut ? "held-out" : ""),
    Events: (step) => (step.events || step.fault ? "event" : ""),
    Edited: (step) => (step.edited ? "edited" : ""),
    Pictures: (step) => (patchy && step.pictures ? "pictured" : ""),
  }).filter(([, shade]) => steps.some(shade));
  $("lanes").textContent = lanes.map(([name]) => name).join("\n");
  $("timeline").replaceChildren(
    ...steps.map((step, index) => {
      const marks = lanes.map(([, shade]) => html("i", { class: shade(step) }));
      const column = html("div", { title: `Step ${step.number}` }, ...marks);
      column.addEventListener("click", () => go(index));
      return column;
    }),
  );
}

function show(index) {
  const { steps, points } = episode;
  place = Math.max(0, Math.min(index, steps.length - 1));
  const step = steps[place];
  const time = points.length ? ` at ${clock(points[step.point].time)}` : "";
  $("place").textContent = `Step ${step.number} of ${steps.at(-1).number}${time}`;
  [...$("timeline").children].forEach((column, at) => column.classList.toggle("now", at === place));
  drawPictures(step);
  $("drawings").replaceChildren(
    ...(step.drawings ?? []).map(({ caption, svg }) => picture({ caption, src: `data:image/svg+xml,${encodeURIComponent(svg)}` })),
  );
  const events = [...(step.events ?? []), step.fault].filter(Boolean);
  $("events").replaceChildren(...events.map((text) => html("li", {}, text)));
  if (points.length) {
    const seek = (time) => go(nearest((each) => points[each.point].time - time));
    const inView = drawCharts(episode, step.point, zoomed, seek);
    [...$("timeline").children].forEach((column, at) => (column.hidden = !inView(steps[at].point)));
    drawPath(episode, step.point);
  }
  drawChoices(step);
  drawReason(step);
  resetEditForm(episode, step);
  drawEditCommands(episode);
}

// A step that has no pictures of its own shows the last ones, faded.
function drawPictures(step) {
  const source = episode.steps.findLast((each, index) => index <= place && each.pictures) ?? step;
  const earlier = ({ src }) => ({ src, caption: `From step ${source.number}. This step's picture is not in the page.` });
  const own = source.pictures ?? [];
  $("pictures").classList.toggle("earlier", source !== step);
  $("pictures").replaceChildren(...(source === step ? own : own.filter(({ heat }) => !heat).map(earlier)).map(picture));
}

function picture({ caption, src, heat }) {
  const image = html("img", { src, alt: caption });
  const shown = heat ? html("div", { class: "overlay" }, image, glow(heat)) : image;
  return html("figure", {}, shown, html("figcaption", {}, caption));
}

// One pixel per place in the feature map; the browser smooths it over the frame.
function glow(heat) {
  const canvas = html("canvas", { width: heat[0].length, height: heat.length });
  const shade = (evidence) => (evidence < 0 ? [0, 170 + 90 * evidence, 255] : [255, 220 - 170 * evidence, 0]);
  const pixels = heat.flat().flatMap((evidence) => [...shade(evidence), 190 * evidence ** 2]);
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(pixels), canvas.width), 0, 0);
  return canvas;
}

function drawChoices(step) {
  const { label, clone, executed } = step;
  const agreement = step.disagrees ? badge("disagrees", "disagrees") : badge("agrees", "agrees");
  const rows = [
    label && [step.edited ? "Relabelled" : step.operator ? "Operator" : "Scripted expert", chip(label)],
    step.edited && !label && ["Label", "dropped"],
    clone && ["Clone", clone.action ? chip(clone.action) : "no action", compared(step) ? agreement : ""],
    (executed !== label || !label) && ["Driven", executed ? chip(executed) : "nothing"],
  ];
  $("choices").replaceChildren(
    ...rows.filter(Boolean).flatMap(([who, ...what]) => [html("dt", {}, who), html("dd", {}, ...what)]),
  );
  const bars = (clone?.scores ?? []).slice(0, actions.length).flatMap((score, index) => [
    chip(actions[index]),
    html("div", { class: `bar ${colour(actions[index])}` }, html("i", { style: `width: ${percent(score)}` })),
    html("span", {}, percent(score)),
  ]);
  $("scores").replaceChildren(html("div", { class: "bars" }, ...bars));
}

function drawReason({ clone, full, pictures = [] }) {
  const rows = (clone?.rule ?? []).map(({ test, feature, value }) => {
    const [unit, meaning] = Object.hasOwn(glossary, feature) ? glossary[feature] : ["", ""];
    return html("tr", {}, html("td", {}, test, html("small", {}, meaning)), html("td", {}, value && `${value} ${unit}`));
  });
  const heading = html("tr", {}, html("th", {}, "The clone's reason"), html("th", {}, "Measured"));
  const excuse = html("span", { class: "muted" }, !full || pictures.some(({ heat }) => heat) ? "" : report.noReason);
  $("reason").replaceChildren(rows.length ? html("table", {}, heading, ...rows) : clone?.reason || excuse);
}

// The place of the step at which `distance` is least in size.
function nearest(distance) {
  const sizes = episode.steps.map((step) => Math.abs(distance(step)));
  return Math.max(0, sizes.indexOf(Math.min(...sizes)));
}

const address = () => addressOf(episode, episode.steps[place].number);

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  play(false);
  const named = viewable.find(({ name }) => name === wanted.get("episode"));
  openEpisode(Math.max(0, viewable.indexOf(named ?? episodes[report.opening])));
  show(nearest((step) => step.number - Number(wanted.get("step"))));
}

// Stops playing, and shows a step. Browsers limit how often the address may change, so playing does not.
function go(index) {
  play(false);
  show(index);
  history.replaceState(null, "", address());
}

function play(on) {
  clearInterval(timer);
  timer = on && setInterval(() => (place + 1 < episode.steps.length ? show(place + 1) : go(place)), FRAME_TIME);
  $("play").textContent = on ? "Pause" : "Play";
}

function nextDisagreement() {
  const later = episode.steps.findIndex((step, index) => index > place && step.disagrees);
  go(later < 0 ? episode.steps.findIndex((step) => step.disagrees) : later);
}

if (viewable.length) {
  for (const each of viewable) $("episode").append(new Option(`${each.name} · ${each.driver} · ${each.outcome}`));
  $("edit").addEventListener("input", () => drawEditCommands(episode));
  $("episode").addEventListener("change", (event) => {
    play(false);
    openEpisode(event.target.selectedIndex);
    show(0);
    history.pushState(null, "", address());
  });
  $("back").addEventListener("click", () => go(place - 1));
  $("next").addEventListener("click", () => go(place + 1));
  $("play").addEventListener("click", () => (timer ? go(place) : play(true)));
  $("disagreement").addEventListener("click", nextDisagreement);
  $("zoom").addEventListener("click", () => {
    zoomed = !zoomed;
    $("zoom").textContent = zoomed ? "Zoom out" : "Zoom in";
    show(place);
  });
  document.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || event.altKey || event.metaKey || event.target.matches("input")) return;
    event.preventDefault(); // Or the list, when it has the focus, would change the episode too.
    go(place + move);
  });
  addEventListener("hashchange", followAddress);
  followAddress();
  if (location.hash.startsWith("#episode=")) $("viewer").scrollIntoView();
}
