// The upload form. The file stays in the browser and is sent again with each
// change, so the server keeps nothing between a check and the start.
import { patch } from "./live.js";

const form = document.getElementById("upload");
const preview = document.getElementById("preview");
const activity = document.getElementById("activity");
const drop = form.querySelector(".drop");
const { file } = form.elements;
let request;
let starting = false;

// These fields decide what the headers are, so a mapping does not outlive them.
const resetsMapping = ["file", "sheet", "header_row", "no_header", "delimiter", "encoding"];

function say(text, busy = false) {
  activity.textContent = text;
  preview.setAttribute("aria-busy", busy);
}

function send(action) {
  const body = new FormData(form);
  body.set("action", action);
  request?.abort();
  starting = action === "start";
  const sent = (request = new XMLHttpRequest());
  sent.open("POST", location.href);
  sent.responseType = "document";
  sent.upload.onprogress = ({ loaded, total }) =>
    say(loaded < total ? `Sending the file: ${Math.floor((100 * loaded) / total)}%` : "Reading the file…", true);
  sent.onload = () => show(sent);
  sent.onerror = () => fail("The file could not be sent. If you have saved it since you chose it, choose it again.");
  say("Sending the file…", true);
  sent.send(body);
}

function fail(text) {
  starting = false;
  say(text);
}

function show({ response, responseURL, status }) {
  const fresh = response?.getElementById("preview");
  if (!fresh) {
    if (status === 200) return location.assign(responseURL);
    return fail(response?.getElementById("detail")?.textContent ?? `The server answered with status ${status}.`);
  }
  starting = false;
  patch(preview, fresh);
  for (const option of preview.querySelectorAll("option")) option.selected = option.defaultSelected;
  patch(document.getElementById("sheets"), response.getElementById("sheets"));
  if (response.getElementById("options").open) document.getElementById("options").open = true;
  say("");
}

function changed(name) {
  if (starting) return;
  if (resetsMapping.includes(name)) preview.replaceChildren();
  const [chosen] = file.files;
  if (!chosen) return;
  drop.querySelector("strong").textContent = chosen.name;
  if (chosen.size > Number(file.dataset.limit)) {
    request?.abort();
    return say(`This file is larger than the limit of ${file.dataset.limitText}. Split it into several.`);
  }
  send("check");
}

form.addEventListener("change", ({ target }) => changed(target.name));
// Choosing the same file again, perhaps after mending it, is a "cancel" and no "change".
file.addEventListener("cancel", () => changed());
// A browser that comes back to this page may put the file back, but not the preview.
addEventListener("pageshow", () => {
  starting = false;
  changed();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!starting) send(event.submitter?.value ?? "check");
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
  if (files.length > 1) say("Drop one file at a time.");
  if (files.length !== 1) return;
  file.files = files;
  changed("file");
});
