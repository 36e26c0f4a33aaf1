// Taking images from a drop or a file dialog, and sending them to be counted.

import { $, showWork, warn } from "./dom.js";
import { address, post, request } from "./server.js";

// Adds the files below `entry` to `groups`, under the path of the folder that holds them.
async function gather(entry, groups) {
  if (entry.name.startsWith(".") || entry.name === "__MACOSX") return;
  if (entry.isFile) {
    const folder = entry.fullPath.split("/").slice(1, -1).join("-");
    if (!groups.has(folder)) groups.set(folder, []);
    groups.get(folder).push(await new Promise((done, fail) => entry.file(done, fail)));
    return;
  }
  const reader = entry.createReader();
  for (let batch; (batch = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) {
    for (const child of batch) await gather(child, groups);
  }
}

export class Drop {
  #chosen = {};

  constructor(about, review) {
    Object.assign(this, { about, review });
    const hasFiles = (event) => event.dataTransfer.types.includes("Files");
    addEventListener("dragover", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      document.body.classList.add("dropping");
    });
    addEventListener("dragleave", () => document.body.classList.remove("dropping"));
    addEventListener("drop", (event) => {
      document.body.classList.remove("dropping");
      if (!hasFiles(event)) return;
      event.preventDefault();
      this.#dropped(event.dataTransfer).catch((error) => warn(error.message));
    });
    $("files").accept = about.suffixes.join(",");
    $("files").onchange = () => {
      const files = [...$("files").files];
      $("files").value = "";
      this.#send(new Map([["", files]]), this.#chosen);
    };
  }

  // Asks for files, for a new sample with a `name` or to go `into` one that was dropped before.
  choose(where) {
    this.#chosen = where;
    $("files").click();
  }

  async #dropped(transfer) {
    const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    const groups = new Map(entries.length ? [] : [["", [...transfer.files]]]);
    const name = $("new-dialog").open ? $("new-name").value : $("start").hidden ? "" : $("first-name").value;
    $("new-dialog").close();
    for (const entry of entries) await gather(entry, groups);
    await this.#send(groups, { name });
  }

  async #send(groups, { name, into }) {
    if (this.review.busy || this.review.counting) return warn("Wait until the work under way is done.");
    const isImage = (file) => !file.name.startsWith(".") && this.about.suffixes.some((end) => file.name.toLowerCase().endsWith(end));
    const wanted = [...groups].map(([folder, files]) => [folder, files.filter(isImage)]).filter(([, files]) => files.length);
    const all = wanted.flatMap(([, files]) => files);
    if (!all.length) return warn("None of those files is an image.");
    const large = all.find((file) => file.size > this.about.uploadMegabytes * 1e6);
    if (large) return warn(`${large.name} is over the limit of ${this.about.uploadMegabytes} MB. Use leukoscope count for it.`);
    warn();
    this.review.busy = true;
    try {
      const samples = [];
      let done = 0;
      for (const [folder, files] of wanted) {
        const title = (wanted.length === 1 && name) || folder || name || "";
        const sample = into ?? (await post("new-sample", { name: title.slice(-100) })).sample;
        samples.push(sample);
        for (const file of files) {
          showWork(`Copying ${done + 1} of ${all.length}`, done++, all.length);
          await request(address("file", { sample, name: file.name }), { method: "PUT", body: file });
        }
      }
      await post("count", { samples });
      this.review.wanted = samples[0];
      this.review.poll();
    } catch (error) {
      warn(error.message);
      showWork();
    } finally {
      this.review.busy = false;
    }
  }
}
