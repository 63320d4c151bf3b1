// The upload form. The file stays in the browser and is sent again with each
// change, so the server keeps nothing between a check and the start.
import { patch } from "./live.js";

const form = document.getElementById("upload");
const preview = document.getElementById("preview");
const activity = document.getElementById("activity");
const stop = document.getElementById("stop");
const drop = form.querySelector(".drop");
const { file, sheet, visit } = form.elements;
let request;
let starting = false;
let fileName;

// These fields decide what the headers are, so a mapping does not outlive them.
const resetsMapping = ["file", "source", "sheet", "header_row", "no_header", "delimiter", "encoding", "quote"];

const doing = {
  check: "Reading the file…",
  dry_run: "Trying the import. Nothing is being changed…",
  start: "Starting the import…",
};

// The server makes one import of the same file and choices within a visit. A visit
// lasts as long as the tab, through Back and reloads, unless the user asks for another.
function joinVisit() {
  if (location.hash === "#anew") {
    history.replaceState(null, "", location.pathname + location.search);
  } else {
    visit.value = sessionStorage.getItem("rowstep-visit") ?? visit.value;
  }
  sessionStorage.setItem("rowstep-visit", visit.value);
}

function say(text, { busy = false, failed = false } = {}) {
  activity.hidden = !text;
  activity.querySelector("p").textContent = text;
  activity.querySelector("progress").hidden = !busy;
  activity.classList.toggle("failed", failed);
  activity.classList.toggle("running", !failed);
  stop.hidden = !busy || starting;
  preview.setAttribute("aria-busy", busy);
}

function bringIntoView(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: element.id === "dry-run" ? "start" : "center" });
}

function send(action) {
  const body = new FormData(form);
  body.set("action", action);
  request?.abort();
  starting = action === "start";
  request = new XMLHttpRequest();
  request.open("POST", location.href);
  request.responseType = "document";
  request.overrideMimeType("text/html"); // a proxy's error may be anything
  request.upload.onprogress = ({ loaded, total }) =>
    say(loaded < total ? `Sending the file: ${Math.floor((100 * loaded) / total)}%` : doing[action], { busy: true });
  request.onload = ({ target }) => show(target, action);
  request.onerror = () =>
    fail("The server did not answer. If you have saved the file since you chose it, choose it again.", true);
  say(doing[action], { busy: true });
  if (action === "dry_run") stop.focus({ preventScroll: true });
  request.send(body);
}

function fail(text, unanswered = false) {
  if (starting && unanswered) text += " The import may have started. Press Start again: it will not be imported twice.";
  starting = false;
  say(text, { failed: true });
  bringIntoView(activity);
}

function show({ response, responseURL, status }, action) {
  const fresh = response?.getElementById("preview");
  if (!fresh) {
    if (status === 200) return location.assign(responseURL);
    const detail = response?.getElementById("detail")?.textContent;
    return fail(detail ?? `The server answered with status ${status}.`, !detail);
  }
  starting = false;
  patch(preview, fresh);
  for (const option of preview.querySelectorAll("select option")) option.selected = option.defaultSelected;
  // A refusal may come before the sheets are known, and then leaves their list alone.
  const sheets = [...response.querySelector("[name=sheet]").options];
  if (sheets.length > sheet.options.length) {
    const chosen = sheet.value;
    sheet.replaceChildren(...sheets);
    sheet.value = chosen;
  }
  if (response.getElementById("options").open) document.getElementById("options").open = true;
  say("");
  if (action !== "check") bringIntoView(document.getElementById("refusal") ?? document.getElementById("dry-run"));
}

// What was chosen for one file would misread the next.
function resetChoices() {
  for (const field of form.querySelectorAll("[data-of-file]")) {
    if (field.type === "checkbox") field.checked = false;
    else field.value = "";
  }
  sheet.replaceChildren(sheet.options[0]);
}

function changed(name) {
  if (starting) return;
  if (resetsMapping.includes(name)) preview.replaceChildren();
  const [chosen] = file.files;
  if (!chosen) return;
  if (name === "file" && fileName) resetChoices();
  fileName = chosen.name;
  drop.querySelector("strong").textContent = chosen.name;
  if (chosen.size > Number(file.dataset.limit)) {
    request?.abort();
    return fail(`This file is larger than the limit of ${file.dataset.limitText}. Split it into several.`);
  }
  send("check");
}

// For a wide file the server lists the columns once, and not for each header.
function offerColumns({ target }) {
  const columns = document.getElementById("columns");
  if (!columns || target.name !== "map" || target.options.length > 2) return;
  const { key, column } = target.dataset;
  const others = [...columns.options].filter(({ value }) => value !== column);
  target.lastElementChild.before(...others.map(({ text, value }) => new Option(text, `${key}=${value}`)));
}

form.addEventListener("focusin", offerColumns);
form.addEventListener("pointerdown", offerColumns);
form.addEventListener("change", ({ target }) => changed(target.name));
// Choosing the same file again, perhaps after mending it, is a "cancel" and no "change".
file.addEventListener("cancel", () => changed());
stop.addEventListener("click", () => {
  request.abort();
  say("");
  document.getElementById("try")?.focus();
});
// A browser that comes back to this page may put the file back, but not the preview.
addEventListener("pageshow", () => {
  starting = false;
  changed();
});
form.addEventListener("submit", (event) => {
  const action = event.submitter?.value ?? "check";
  if (!doing[action]) return; // a download, which the browser fetches itself
  event.preventDefault();
  if (!starting) send(action);
});

// A file may be dropped anywhere on the page.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
document.addEventListener("dragleave", () => drop.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  const { files } = event.dataTransfer;
  if (files.length > 1) fail("Drop one file at a time.");
  if (files.length !== 1) return;
  file.files = files;
  changed("file");
});

joinVisit();
