// Commands to copy. Whatever came from a user was quoted for the shell when the page was made.

function copyable(caption, command) {
  const code = html("code", {}, command);
  const button = html("button", { "aria-label": `Copy: ${caption}` }, "Copy");
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(code);
    // navigator.clipboard would be missing from a page that is served over plain HTTP.
    button.textContent = document.execCommand("copy") ? "Copied" : "Ctrl+C";
  });
  return html("div", { class: "copyable" }, html("span", {}, caption), code, button);
}

function editCommand({ quotedPath }, first, last, option) {
  return `understudy edit ${quotedPath} --steps ${first === last ? first : `${first}:${last}`} ${option}`;
}

const labelOption = (action) => `--label ${report.quotedActions[actions.indexOf(action)]}`;

function pageCommand({ quotedPath, quotedPage }) {
  const model = report.quotedModel ? ` --model ${report.quotedModel}` : "";
  return `understudy report ${quotedPath}${model} --out ${quotedPage}`;
}

// Sets the form to one step, with the clone's choice as the label to give it.
function resetEditForm({ axes, points }, step) {
  $("edit-first").value = $("edit-last").value = step.number;
  if (!axes.length) {
    const proposed = step.clone?.action || step.label;
    const options = actions.map((action) => new Option(action, action, false, action === proposed));
    $("edit-label").replaceChildren(html("select", { "aria-label": "Label" }, ...options));
    return;
  }
  const { predicted, relabelled, driven } = points[step.point];
  const values = predicted ?? relabelled ?? driven ?? [];
  $("edit-label").replaceChildren(
    ...axes.map(({ name, low, high }, axis) => {
      const limits = { type: "number", step: "any", min: low, max: high, value: values[axis] ?? 0 };
      return html("label", {}, `${name} `, html("input", limits));
    }),
  );
}

function drawEditCommands(episode) {
  const typed = [$("edit-first"), $("edit-last")].map((field) => field.valueAsNumber).filter(Number.isInteger);
  if (!typed.length) return;
  const [first, last] = extent(typed);
  const fields = [...$("edit-label").querySelectorAll("input, select")];
  const values = fields.map(({ value, min, max }) => Math.max(min, Math.min(value, max)));
  const label = episode.axes.length ? `--label ${values.join(",")}` : labelOption(fields[0].value);
  const [caption, option] = episode.excluded ? ["Include", "--include"] : ["Exclude", "--exclude"];
  $("edit-commands").replaceChildren(
    copyable("Relabel", editCommand(episode, first, last, label)),
    copyable("Drop", editCommand(episode, first, last, "--drop")),
    copyable("Restore", editCommand(episode, first, last, "--restore")),
    copyable(`${caption} episode`, `understudy inspect ${episode.quotedPath} ${option}`),
  );
}

function disagreementItem({ episode: index, step: number, first, last, size }) {
  const own = episodes[index];
  const { label, clone, pictures = [] } = own.steps.find((step) => step.number === number);
  const steps = first === last ? `step ${first}` : `steps ${first} to ${last}`;
  const commands = [copyable("Drop", editCommand(own, first, last, "--drop"))];
  if (actions.includes(clone.action)) {
    commands.unshift(copyable("Relabel", editCommand(own, first, last, labelOption(clone.action))));
  }
  const choice = (who, action) => {
    const score = clone.scores[actions.indexOf(action)];
    const belief = score === undefined ? "" : ` ${percent(score)}`;
    return html("span", {}, html("small", {}, `${who} `), chip(action), html("small", {}, belief));
  };
  const gap = own.axes.length ? html("small", {}, `apart by ${percent(size)} of the range`) : "";
  const choices = html("p", {}, choice("Label", label), choice("Clone", clone.action), gap);
  const thumbnail = pictures.length ? html("img", { src: pictures[0].src, alt: pictures[0].caption }) : "";
  return html(
    "li",
    {},
    stepLink(own, number, thumbnail),
    html("div", {}, stepLink(own, number, `${own.name}, ${steps}`), choices),
    html("div", {}, ...commands),
  );
}

$("disagreements")?.append(...report.disagreements.map(disagreementItem));
