import { EXCLUDED } from "./cells.js";
import { setUpDialogs } from "./dialogs.js";
import { $, warn } from "./dom.js";
import { Drop } from "./drop.js";
import { setUpKeys } from "./keys.js";
import { Review } from "./review.js";
import { get } from "./server.js";

const about = await get("about");
const review = new Review(about);
const drop = new Drop(about, review);
setUpDialogs(review, drop);
setUpKeys(review);

$("footer").textContent = about.disclaimer;
$("author").value = localStorage.getItem("author") ?? about.user;
$("author").onchange = () => localStorage.setItem("author", review.author);
$("alert").lastElementChild.onclick = () => {
  review.lost = false;
  warn();
};
$("undo").onclick = () => review.undo();
$("confirm").onclick = () => review.confirm();
$("exclude").onclick = () => review.relabel(EXCLUDED);
$("only-flagged").onchange = () => review.filter($("only-flagged").checked);
$("previous-image").onclick = () => review.stepImage(-1);
$("next-image").onclick = () => review.stepImage(1);
$("wbc").onchange = () => {
  const text = $("wbc").value.trim();
  if (!/^(\d+(\.\d*|,\d\d?)?)?$/.test(text)) return warn("Type the white-cell count in 10⁹/L, such as 7.2.");
  review.change("white-cell-count", { count: text ? Number(text.replace(",", ".")) : null });
};
addEventListener("beforeunload", (event) => review.unsaved && event.preventDefault());
review.poll();
