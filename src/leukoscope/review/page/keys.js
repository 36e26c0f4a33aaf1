// The keyboard.

import { EXCLUDED } from "./cells.js";
import { $ } from "./dom.js";

function shortcut(event, review) {
  const { cells, gallery } = review;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const control = event.ctrlKey || event.metaKey;
  // On a button or a link these keys have their own meaning.
  const free = !event.target.matches("button, a, input");
  const neighbour = event.target.matches("input") ? undefined : gallery.neighbour(key);
  if (neighbour != null) return () => review.select(neighbour, event.shiftKey ? "range" : control ? "keep" : "only");
  if (key === " " && free) return () => review.select(cells.current, "toggle");
  if (control) {
    return {
      z: event.shiftKey ? undefined : () => review.undo(),
      a: () => review.selectGroup(),
    }[key];
  }
  const label = [...review.labels.values()].find((own) => own.key === key);
  if (label && !$("differential").querySelector(`[data-label=${label.name}]`).hidden) return () => review.relabel(label.name);
  return {
    Enter: free ? () => review.confirm() : undefined,
    x: () => review.relabel(EXCLUDED),
    Delete: () => review.relabel(EXCLUDED),
    r: () => review.correct((cell) => cell.runnerUp || cell.label),
    u: () => review.undo(),
    j: () => review.select(cells.next((cell) => cell.review) ?? cells.current),
    f: () => $("field").focus({ focusVisible: true }),
    o: () => review.field.toggleOutlines(),
    Escape: () => {
      review.field.setAdding(false);
      review.select(cells.current);
    },
    "[": () => review.stepSample(-1),
    "]": () => review.stepSample(1),
    "?": () => $("keys-dialog").showModal(),
  }[key];
}

export function setUpKeys(review) {
  addEventListener("keydown", (event) => {
    const typing = event.target.matches?.("input:not([type=checkbox]), textarea");
    if (typing || event.altKey || !review.heading || document.querySelector("dialog[open]")) return;
    const act = shortcut(event, review);
    if (!act) return;
    event.preventDefault();
    act();
  });
}
