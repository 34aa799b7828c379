// Shows one report. A plain link could not carry the key, so this page fetches it.

import { send } from "./api.js";
import { fill, h } from "./dom.js";

try {
  const srcdoc = await (await send(`reports/${location.hash.slice(1)}`)).text();
  const sandbox = "allow-popups allow-popups-to-escape-sandbox";
  fill(document.body, h("iframe.whole", { title: "Quality report", sandbox, srcdoc }));
} catch (error) {
  fill(document.body, h("div.empty", h("strong", "The report cannot be shown"), h("p", error.message)));
}
