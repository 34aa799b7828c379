// Elements are built here and nowhere else. A string always becomes text, never markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter(Boolean);

/** h("p.note", {title: "…", onclick}, child, …). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

export function button(style, onclick, ...children) {
  const element = h(`button${style}`, ...children);
  element.type = "button";
  element.addEventListener("click", onclick);
  return element;
}

export const isWebAddress = (url) => /^https?:\/\/\S/i.test(url ?? "");

/** A link if the address is http(s), and plain text otherwise. */
export function link(url, ...children) {
  if (!isWebAddress(url)) return h("span", children);
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, children);
}

const ICONS = {
  check: "M3 8.5l3.2 3.2L13 4.8",
  close: "M4 4l8 8M12 4l-8 8",
  copy: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
  down: "M5 9.5V2.5H2.5v7zM5 9.5l2.5 4.5c1.5 0 2-1 1.5-4h4.5l-1.5-7.5H5",
  info: "M8 1.8a6.2 6.2 0 100 12.4A6.2 6.2 0 008 1.8zM8 7.5V11M8 5v.1",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 015 0v2.5",
  out: "M6.5 3.5h-3v9h9v-3M9.5 2.5h4v4M13.5 2.5L8 8",
  person: "M8 2.5a2.7 2.7 0 100 5.4 2.7 2.7 0 000-5.4zM2.8 13.5c.6-4.4 9.8-4.4 10.4 0",
  plus: "M8 3v10M3 8h10",
  reply: "M6 3.5L2.5 7 6 10.5M2.5 7h7a4 4 0 014 4v1.5",
  theme: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 2v12M8 5l3-2M8 8.5l5-3.3M8 12l6-4",
  up: "M5 6.5v7H2.5v-7zM5 6.5L7.5 2C9 2 9.5 3 9 6h4.5L12 13.5H5",
  warn: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("path")).setAttribute("d", ICONS[name]);
  return svg;
}
