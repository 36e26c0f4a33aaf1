// The open sample, the lineage on show, and which of its cells are selected. Only the reviewer changes them.

import { Changes } from "./changes.js";
import { $, toGallery, warn } from "./dom.js";
import { FieldView } from "./field.js";
import { Findings } from "./findings.js";
import { Gallery } from "./gallery.js";
import { Grading } from "./grading.js";
import { makeLineages } from "./lineages.js";
import { showFacts, showHeading, showLineage } from "./panels.js";
import { get } from "./server.js";
import { Strip } from "./strip.js";

// It sends the event "shown" whenever its `heading` is new.
export class Review extends EventTarget {
  heading = null;
  opening = null;
  left = false;

  constructor(about) {
    super();
    this.about = about;
    this.lineages = makeLineages(about, () => this.heading?.number);
    this.lineage = this.lineages.white;
    this.labels = this.lineage.labels;
    this.changes = new Changes(this);
    const actions = {
      aim: () => this.changes.aim,
      relabel: (lineage, name) => lineage === this.lineage && this.changes.relabel(name),
      move: (lineage, name, aim) => lineage.name === aim.lineage && this.changes.move(name, aim),
      confirmGroup: (name) => this.confirmGroup(name),
      add: (image, x, y) => this.changes.add(image, x, y),
      select: (id, how) => this.select(id, how),
      go: (lineage, name) => this.goToGroup(lineage, name),
      pick: (id) => (this.cells.byId.has(id) ? this.pick(id) : this.deselect()),
    };
    this.gallery = new Gallery(this.lineage, actions);
    this.field = new FieldView(this.lineage, about.thumbnailUm, actions);
    this.findings = new Findings(this.lineages, actions, new Grading(this));
    this.strip = new Strip((name) => this.goToImage(name));
  }

  // Those of the lineage on show. No cell of the other is ever selected.
  get cells() {
    return this.lineage.cells;
  }

  // Shows a lineage, with no cell selected.
  turnTo(lineage) {
    if (lineage === this.lineage) return;
    this.cells.select();
    this.lineage = lineage;
    showLineage(lineage);
    this.gallery.turnTo(lineage);
    this.field.turnTo(lineage);
    this.findings.turnTo(lineage);
    this.changes.showPending();
    $("gallery").scrollTop = 0;
    this.#follow();
  }

  // Shows a lineage from its first cell, and its tables.
  begin(lineage) {
    if (lineage === this.lineage) return;
    this.turnTo(lineage);
    this.findings.scrollTo(lineage);
    this.select(this.cells.order[0]);
  }

  goToGroup(lineage, name) {
    const [first] = lineage.cells.groups.get(name);
    if (!first) return;
    this.turnTo(lineage);
    this.select(first.id, "only", true);
  }

  // What an action that begins now is meant for. None can begin between two samples.
  get basis() {
    return this.heading && !this.opening ? { sample: this.heading.name, number: this.heading.number, seen: this.heading.event } : null;
  }

  // Tells whether the sample is now on screen. A later call overtakes an earlier one.
  // `afresh` shows even the open one anew, with no cell selected, at an `image` or at its first.
  async open(name, { afresh, image } = {}) {
    this.opening = name === this.heading?.name && !afresh && !this.left ? null : name;
    $("entries").disabled = $("comment").disabled = Boolean(this.opening);
    if (!this.opening) return true;
    const sample = await get("sample", { name }).catch((error) => warn(`${name} was not opened. ${error.message}`, "open"));
    if (this.opening !== name) return false;
    [this.opening, $("entries").disabled, $("comment").disabled] = [null, false, false];
    if (!sample) return false;
    warn(undefined, "open");
    this.field.clear();
    this.#showImage();
    this.#load(sample, false);
    $("gallery").scrollTop = 0;
    this.select(afresh ? undefined : this.cells.order[0]);
    if (!this.cells.selected.size) this.#showImage(image || this.strip.images[0]?.name);
    return true;
  }

  // Reads the open sample again, and leaves the selection and the field where they are.
  // It may have been given another `name`.
  async refresh(name = this.heading?.name) {
    if (!name) return;
    const sample = await get("sample", { name });
    if (!this.#isNews(sample.heading)) return;
    const [before, hadImages] = [this.heading.name, this.strip.images.length];
    this.gallery.steadily(() => this.#load(sample, true));
    if (!hadImages) this.#showImage(this.strip.images[0]?.name);
    else if (name !== before && this.imageName) this.#showImage(name + this.imageName.slice(before.length));
    else if (this.strip.place < 0 && this.heading.finished) this.#showImage();
    // While a sample is counted again, its images are away for a time.
    else if (!this.field.image && this.heading.finished) this.#showImage(this.imageName);
    else this.field.renew();
  }

  #isNews({ number, revision }) {
    return number === this.heading?.number && revision > this.heading.revision;
  }

  // Shows the answer to a change of the state `seen`, and of the cells of a `lineage`.
  async took({ seen, lineage = "white" }, { event, heading, ids, cells }) {
    const own = this.lineages[lineage].cells;
    if (!this.#isNews(heading)) return;
    const alone = seen === this.heading.event && event === heading.event && this.heading.finished;
    // A cell that comes or goes changes the strip too, and so may a count that is under way.
    const same = cells.length === ids.length && ids.every((id) => own.byId.has(id)) && heading.revision === this.heading.revision + 1;
    if (!alone || !same) return this.refresh().catch(() => {}); // the next poll tries again
    own.update(ids, cells);
    this.#show(heading);
  }

  #load({ heading, model, images, uncounted, slide, cells, film }, inPlace) {
    [this.model, this.uncounted] = [model, uncounted];
    history.replaceState(null, "", `#${new URLSearchParams({ sample: heading.name })}`);
    document.title = `${heading.name} · Leukoscope`;
    $("add-images").hidden = $("fields").hidden = $("open-image").hidden = slide;
    this.strip.load(images);
    this.lineages.white.cells.load(cells, inPlace);
    this.lineages.film.cells.load(film, inPlace);
    this.#show(heading);
  }

  #show(heading) {
    const keepInView = this.gallery.showsCurrent;
    this.heading = heading;
    document.body.classList.add("opened");
    showHeading(heading, this.uncounted);
    this.findings.show(heading, this.lineage);
    this.gallery.guesses = Boolean(heading.doubt);
    this.gallery.layOut();
    if (keepInView) this.gallery.reveal();
    this.changes.showPending();
    this.#showSelection();
    this.field.refresh();
    this.dispatchEvent(new Event("shown"));
  }

  select(id, how, toTop) {
    this.cells.select(id, how);
    this.gallery.reveal(toTop);
    this.#follow();
  }

  selectGroup() {
    if (this.cells.current === null) return;
    this.cells.selectGroup(this.cells.byId.get(this.cells.current).group);
    this.#follow();
  }

  confirmGroup(name) {
    if (!name) return;
    this.cells.selectGroup(name);
    this.changes.confirm();
  }

  deselect() {
    this.cells.selected.clear();
    this.#follow();
  }

  // Only white cells are marked as needing a look.
  filter(onlyFlagged) {
    this.turnTo(this.lineages.white);
    $("only-flagged").checked = this.cells.onlyFlagged = onlyFlagged;
    this.cells.arrange();
    this.gallery.layOut();
    this.select(this.cells.current ?? this.cells.order[0]);
  }

  pick(...wanted) {
    const ids = wanted.filter((id) => this.cells.byId.has(id));
    if (!ids.length) return;
    if (!ids.every((id) => this.cells.order.includes(id))) this.filter(false);
    this.select(ids[0]);
    this.cells.selected = new Set(ids);
    this.#follow();
  }

  // After the reviewer has changed the selection, the field goes to it.
  #follow() {
    this.following = true;
    // A sample may finish opening while a name is typed, whose letters would then be keys.
    if (![$("author"), $("search")].includes(document.activeElement)) toGallery();
    this.gallery.draw();
    this.#showSelection();
  }

  #showSelection() {
    const { selected, subject } = this.cells;
    const title = selected.size === 1 ? this.gallery.title(subject.group) : `${selected.size} cells selected`;
    $("cell-title").textContent = subject ? title : "No cell is selected";
    $("confirm").disabled = $("exclude").disabled = $("open-types").disabled = !subject;
    if (this.field.current !== subject?.id || selected.size > 1) showFacts();
    this.field.mark(subject?.id);
    clearTimeout(this.timer);
    // While a key is held down, only the cell at which it stops is fetched.
    if (subject) this.timer = setTimeout(() => this.#showCell(subject), 40);
  }

  async #showCell(cell) {
    // The next poll tells of a stopped server, or of a cell that another tab has removed.
    const facts = await this.lineage.get("cell", { id: cell.id }).catch(() => {});
    if (cell !== this.cells.subject) return;
    if (this.cells.selected.size === 1) showFacts(cell, facts, this.lineage.labels);
    if (!this.following) return;
    this.following = !facts;
    this.#showImage(facts?.image, facts);
  }

  // Rather than another cell's field, it shows none.
  #showImage(name, place) {
    this.imageName = name;
    this.strip.mark(name);
    this.field.show(name, place);
  }

  // The selected cell is not in the other image, so keys must no longer act on it.
  goToImage(name) {
    const inField = document.activeElement === $("field");
    this.deselect();
    this.#showImage(name);
    if (inField) $("field").focus();
  }

  stepImage(step, test) {
    const image = this.strip.neighbour(step, test);
    if (image) this.goToImage(image.name);
  }
}
