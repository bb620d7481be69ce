// The table of episodes, with its filters and its order.

const training = ({ excluded, leftOut }) => (excluded ? "excluded" : leftOut ? "left out" : "used");
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function nameCell(each) {
  return [each.steps.length ? stepLink(each, each.steps[0].number, each.name) : each.name, html("small", {}, each.file)];
}

function trainingCell(each) {
  const why = each.leftOut.replace(/^excluded(: )?/, "") || (each.edits ? counted(each.edits, "edit") : "");
  return [each.leftOut ? badge(training(each), "disagrees") : training(each), html("small", {}, why)];
}

// `value` is what a column is sorted by. It is also what the cell shows, unless there is a `cell`.
const COLUMNS = [
  { heading: "Episode", value: (each) => each.name, cell: nameCell },
  { heading: "Driver", value: (each) => each.driver },
  { heading: "Outcome", value: (each) => each.outcome },
  { heading: "Steps", value: (each) => each.length, figure: true },
  { heading: "Interventions", value: (each) => each.interventions, figure: true },
  { heading: "Seed", value: (each) => each.seed, figure: true },
  {
    heading: "Disagreement",
    value: (each) => each.disagreeing ?? "",
    cell: (each) => [percent(each.disagreeing)],
    figure: true,
  },
  { heading: "Tags", value: (each) => each.tags.join(" "), cell: (each) => each.tags.map((tag) => badge(tag)) },
  { heading: "Training", value: training, cell: trainingCell },
].filter(({ value }) => episodes.some((each) => value(each) !== ""));

const FILTERS = {
  "outcome-filter": (each) => [each.outcome],
  "tag-filter": (each) => each.tags,
  "training-filter": (each) => [training(each)],
};
const alphabet = new Intl.Collator(undefined, { numeric: true });
const tableRows = new Map(episodes.map((each) => [each, tableRow(each)]));

function tableRow(each) {
  const cells = COLUMNS.map(({ heading, value, cell, figure }) => {
    const content = value(each) === "" ? [] : (cell?.(each) ?? [value(each)]);
    return html("td", { "data-name": heading, class: figure ? "number" : "" }, ...content);
  });
  return html("tr", {}, ...cells);
}

function filterTable() {
  const words = $("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const [each, row] of tableRows) {
    const text = [each.name, each.file, each.driver, each.outcome, ...each.tags].join(" ").toLowerCase();
    const chosen = Object.entries(FILTERS).every(([id, own]) => !$(id).value || own(each).includes($(id).value));
    row.hidden = !(chosen && words.every((word) => word === each.seed || text.includes(word)));
    shown += !row.hidden;
  }
  $("listed").textContent = `${shown} of ${counted(episodes.length, "episode")}`;
}

function sortTable({ value }, heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const compare = (a, b) => (typeof a === "number" ? a - b : alphabet.compare(a, b));
  const blanksLast = (a, b) => (a === "") - (b === "") || direction * compare(a, b);
  for (const each of episodes.toSorted((a, b) => blanksLast(value(a), value(b)))) {
    $("episode-table").tBodies[0].append(tableRows.get(each));
  }
}

function tableHeading(column) {
  const heading = html("th", { class: column.figure ? "number" : "" }, html("button", {}, column.heading));
  heading.addEventListener("click", () => sortTable(column, heading));
  return heading;
}

$("episode-table").tHead.append(html("tr", {}, ...COLUMNS.map(tableHeading)));
for (const row of tableRows.values()) $("episode-table").tBodies[0].append(row);
for (const [id, own] of Object.entries(FILTERS)) {
  const choices = [...new Set(episodes.flatMap(own))].sort(alphabet.compare);
  for (const choice of choices) $(id).append(new Option(choice, choice));
  $(id).hidden = !choices.length;
  $(id).addEventListener("change", filterTable);
}
$("filter").addEventListener("input", filterTable);
filterTable();
