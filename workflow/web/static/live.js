// Keeps a page current. The element #live names, in data-from, the address of
// its next version; the server renders that, and this script patches it in.

// A form's property "id" is its field of that name, if it has one.
const idOf = (node) => node?.getAttribute?.("id") ?? "";

// patch makes node like fresh but keeps the elements that stay, and with them
// focus, selection and whatever the user has opened or typed.
export function patch(node, fresh) {
  if (node.nodeName !== fresh.nodeName || idOf(node) !== idOf(fresh)) {
    node.replaceWith(fresh);
  } else if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
  } else if (!fresh.hasAttribute("data-unchanged")) {
    patchAttributes(node, fresh);
    patchChildren(node, fresh);
  }
}

function patchAttributes(node, fresh) {
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
}

// Children with an ID are matched by it, and the others by position.
function patchChildren(node, fresh) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map(idOf));
  for (const child of [...node.children]) {
    if (idOf(child) && !ids.has(idOf(child))) child.remove();
  }
  let next = node.firstChild;
  const removeNext = () => {
    const extra = next;
    next = next.nextSibling;
    extra.remove();
  };
  for (const child of wanted) {
    const id = idOf(child);
    const old = id ? [...node.children].find((c) => idOf(c) === id) : idOf(next) ? null : next;
    // To move an element would cost it the focus, so what stands before it goes.
    while (old && old !== next && !idOf(next)) removeNext();
    if (old && old === next) next = next.nextSibling;
    else node.insertBefore(old ?? child, next);
    if (old) patch(old, child);
  }
  while (next) removeNext();
}

async function refresh(live) {
  const response = await fetch(new URL(live.dataset.from, location.href));
  if (response.status === 404) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("live");
  if (!response.ok || !fresh) throw new Error(`status ${response.status}`);
  patch(live, fresh);
  document.title = page.title;
}

async function follow(live) {
  const stale = document.getElementById("stale");
  let took = 0;
  for (;;) {
    // A page that is slow to render is asked for less often.
    const wait = Math.max(Number(live.dataset.every), Math.min(4 * took, 30000));
    await new Promise((resolve) => setTimeout(resolve, wait));
    await new Promise(requestAnimationFrame); // waits while the tab is hidden
    const began = performance.now();
    stale.hidden = await refresh(live).then(() => true, () => false);
    took = performance.now() - began;
  }
}

const live = document.getElementById("live");
if (live) follow(live);
