// Exporting, adapting, and the other dialogs.

import { $, html, percent, showWork, swatch, warn } from "./dom.js";
import { address, post, send } from "./server.js";

// Runs something slow behind a bar, with its button out of use meanwhile.
async function slowly(review, button, text, work) {
  warn();
  button.disabled = true;
  showWork(text, text);
  try {
    await review.changes.outbox.flush();
    await work();
  } catch (error) {
    warn(error.message);
  } finally {
    button.disabled = false;
    showWork(text);
  }
}

const TABLES = {
  "differential.csv": "The count and share of each type of white cell",
  "red_cells.csv": "The share and grade of each red-cell shape",
  "platelets.csv": "The estimate of platelets",
  "by_eye.csv": "What reviewers graded by eye",
};

function exporting(review, run) {
  for (const name of review.about.tables) {
    const link = html("a", { class: "button", href: `files/${name}`, download: "" }, name);
    $("export-dialog").querySelector("dl").append(html("dt", {}, link), html("dd", {}, TABLES[name] ?? "A CSV table"));
  }
  review.addEventListener("shown", () => ($("report").href = address("report", { sample: review.heading.number })));
  // The click that opens the report may be the one that saves a comment.
  $("report").onclick = async (event) => {
    const { href } = $("report");
    event.preventDefault();
    if (!run.ready("open the report")) return;
    await review.changes.outbox.flush();
    open(href, "_blank", "noopener");
  };
  $("open-export").onclick = () => run.ready("export") && $("export-dialog").showModal();
  for (const link of $("export-dialog").querySelectorAll("a")) {
    link.onclick = (event) => run.ready("export") || (event.preventDefault(), $("export-dialog").close());
  }
  for (const button of $("export-dialog").querySelectorAll("[data-format]")) {
    button.onclick = () => {
      $("export-dialog").close();
      slowly(review, button, "Exporting", async () => {
        const response = await send("export", { format: button.dataset.format, red_cells: $("export-film").checked && button.dataset.format !== "fhir" });
        const href = URL.createObjectURL(await response.blob());
        html("a", { href, download: `leukoscope-${button.dataset.format}.zip` }).click();
        setTimeout(() => URL.revokeObjectURL(href), 60_000);
        const missing = Number(response.headers.get("X-Missing-Images"));
        if (missing) warn(`Images that are gone or changed: ${missing}. The export has only their labels.`);
      });
    };
  }
}

function adapting(review, run) {
  $("adapt").onclick = () =>
    run.ready("adapt") &&
    slowly(review, $("adapt"), "Adapting the model to the cells that were checked", async () => {
      const { before, after, verdict, helps, folder } = await post("adapt");
      const row = (title, cells, ...shares) => html("tr", {}, ...[title, cells, ...shares.map(percent)].map((text) => html("td", {}, text)));
      const ofType = ([name, answers]) => row(review.labels.get(name).title, Object.values(answers).reduce((a, b) => a + b), before.recall[name], after.recall[name]);
      $("adapt-scores").replaceChildren(...Object.entries(after.confusion).map(ofType), row("All", after.cells, before.accuracy, after.accuracy));
      $("adapt-verdict").textContent = verdict;
      $("adapt-folder").textContent = folder;
      $("count-again").className = helps ? "primary" : "";
      $("adapt-dialog").showModal();
    });
  $("count-again").onclick = () => {
    $("adapt-dialog").close();
    post("count-again").then(() => run.poll(), (error) => warn(error.message));
  };
}

// For a screen on which the table is out of sight, or that has no keys.
function choosingType(review) {
  $("open-types").onclick = () => {
    const { aim } = review.changes;
    const button = ({ name, title, colour }) => {
      const click = () => {
        $("types-dialog").close();
        review.changes.relabel(name, aim);
      };
      return html("button", { click }, swatch(colour), title);
    };
    $("types").replaceChildren(...[...review.lineage.labels.values()].filter(({ name }) => review.lineage.offered.has(name)).map(button));
    $("types-dialog").showModal();
  };
}

export function setUpDialogs(review, run, drop) {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.querySelector(".close").onclick = () => dialog.close();
  }
  $("open-keys").onclick = () => $("keys-dialog").showModal();
  $("open-new").onclick = () => {
    $("new-name").value = "";
    $("new-dialog").showModal();
  };
  $("choose-first").onclick = () => drop.choose({ name: $("first-name").value });
  $("add-images").onclick = () => review.basis && drop.choose({ name: review.heading.name, into: review.heading.number });
  $("choose-new").onclick = () => {
    $("new-dialog").close();
    drop.choose({ name: $("new-name").value });
  };
  exporting(review, run);
  choosingType(review);
  adapting(review, run);
}
