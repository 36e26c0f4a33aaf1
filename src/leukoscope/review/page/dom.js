// Making elements. Text always goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function swatch(colour) {
  const node = html("i");
  node.style.background = colour;
  return node;
}

export function warn(message) {
  $("alert").firstElementChild.textContent = message ?? "";
  $("alert").hidden = !message;
}

// Shows what is under way, with a bar that is indefinite without `total`. No text hides it.
export function showWork(text, done, total) {
  const [label, bar] = $("work").children;
  $("work").hidden = !text;
  label.textContent = text ?? "";
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
}

export const percent = (share) => `${Math.round(100 * share)}%`;
