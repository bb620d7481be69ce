// Building the page's elements. Recorded text only ever becomes text nodes, never markup.
"use strict";

const $ = (id) => document.getElementById(id);
const report = JSON.parse($("episodes").textContent);
const { actions, glossary, episodes } = report;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const colour = (action) => (actions.includes(action) ? `a${actions.indexOf(action) % 10}` : "");
const chip = (action) => html("span", { class: colour(action) ? `action ${colour(action)}` : "command" }, action);
const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);
const percent = (share) => `${Math.round(100 * share)}%`;

const addressOf = ({ name }, step) => `#${new URLSearchParams({ episode: name, step })}`;

// A link to a step, which also brings the viewer into sight.
function stepLink(episode, step, content) {
  const link = html("a", { href: addressOf(episode, step) }, content);
  link.addEventListener("click", () => $("viewer").scrollIntoView());
  return link;
}

function clock(seconds) {
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

// Scrolls to a part of the page, and leaves the address to the viewer.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const target = $(link.getAttribute("href").slice(1));
    if (target instanceof HTMLDetailsElement) target.open = true;
    target.scrollIntoView();
  });
}
