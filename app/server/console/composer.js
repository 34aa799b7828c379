// The box that takes a question, with its customer and filters.

import { byId, fill, h, icon } from "./dom.js";
import { device } from "./storage.js";

const TEAM = "caselore.team";
const [box, filters, toggle, team] = ["question", "filters", "show-filters", "team"].map(byId);
const fields = [...filters.querySelectorAll("[name]")];

export const composer = {
  box,
  customer: byId("customer"),
  filter: () =>
    Object.fromEntries(fields.map((f) => [f.name, f.value.trim()]).filter(([, value]) => value)),
  namespaces: () => [composer.customer.value.trim(), team.value.trim()].filter(Boolean),

  write(text) {
    box.value = text;
    fit();
  },

  setBusy(busy) {
    fill(byId("send"), busy ? "Stop" : "Ask").classList.toggle("primary", !busy);
    byId("search").disabled = busy;
  },

  offerSources(names) {
    const select = filters.querySelector("[name=source]");
    const known = [...select.options].map((option) => option.value);
    select.append(
      ...names
        .filter((name) => !known.includes(name))
        .map((value) => h("option", { value }, value)),
    );
  },

  /** `submit(mode)` is called with "ask" or "search", and `press()` for the Ask or Stop button. */
  start({ submit, press }) {
    byId("composer").addEventListener("submit", (event) => {
      event.preventDefault();
      press();
    });
    byId("search").addEventListener("click", () => submit("search"));
    box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      submit(event.ctrlKey || event.metaKey ? "search" : "ask");
    });
  },

  showFilters(shown) {
    filters.hidden = !shown;
    toggle.setAttribute("aria-expanded", shown);
  },
};

function fit() {
  box.style.height = "auto";
  if (box.value && box.scrollHeight) box.style.height = `${box.scrollHeight}px`;
}

function countFilters() {
  const chosen = Object.keys(composer.filter()).length;
  fill(toggle, "Filters", chosen && h("span.number.cited", `${chosen}`));
}

composer.customer.before(icon("person"));
box.addEventListener("input", fit);
toggle.addEventListener("click", () => composer.showFilters(filters.hidden));
filters.addEventListener("input", countFilters);
byId("clear-filters").addEventListener("click", () => {
  for (const field of fields) field.value = "";
  countFilters();
});
team.value = device.getItem(TEAM) ?? "";
team.addEventListener("change", () => device.setItem(TEAM, team.value));
