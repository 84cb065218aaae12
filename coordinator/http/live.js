// Reloads the page's contents in place, keeping what the reader has opened, scrolled to or selected.
"use strict";

const REFRESH_MS = 2000;

function carryOver(shown, fresh) {
  document.querySelectorAll("details[id]").forEach((details) => {
    const twin = fresh.ownerDocument.getElementById(details.id);
    if (twin) twin.open = details.open;
  });
  const scrolled = [...shown.querySelectorAll("details[id] > pre")].map((pre) => [pre.parentNode.id, pre.scrollTop]);
  shown.replaceWith(fresh);
  for (const [id, top] of scrolled) document.getElementById(id)?.querySelector("pre")?.scrollTo(0, top);
}

async function refresh() {
  try {
    const response = await fetch(location.origin + location.pathname + location.search, { cache: "no-store" });
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (getSelection().isCollapsed) carryOver(document.querySelector("main"), page.querySelector("main"));
    document.title = page.title;
    document.body.classList.remove("stale");
  } catch {
    document.body.classList.add("stale");
  }
  setTimeout(refresh, REFRESH_MS);
}

setTimeout(refresh, REFRESH_MS);
