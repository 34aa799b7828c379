// Shows one report. A plain link could not carry the key, so this page fetches it.

import { send } from "./api.js";
import { fill, h } from "./dom.js";

try {
  const text = await (await send(`reports/${location.hash.slice(1)}`)).text();
  const page = new DOMParser().parseFromString(text, "text/html");
  // The frame has no address of its own, and may not go to any other.
  for (const link of page.links) {
    const address = link.getAttribute("href");
    if (address.startsWith("#")) link.href = `about:srcdoc${address}`;
    else link.target = "_blank";
  }
  const srcdoc = `<!doctype html>${page.documentElement.outerHTML}`;
  const sandbox = "allow-popups allow-popups-to-escape-sandbox";
  fill(document.body, h("iframe.whole", { title: "Quality report", sandbox, srcdoc }));
} catch (error) {
  fill(
    document.body,
    h("div.empty", h("strong", "The report cannot be shown"), h("p", error.message)),
  );
}
