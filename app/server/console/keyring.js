// Where the key waits between page loads. Nothing else of a rep's is kept in the browser.

const KEY = "caselore.key";
const SESSION = "caselore.session";

/** A browser may refuse storage to a page in another site's frame. It then lasts until a reload. */
function open(name) {
  try {
    window[name].getItem(KEY);
    return window[name];
  } catch {
    const kept = new Map();
    return {
      getItem: (key) => kept.get(key) ?? null,
      setItem: (key, value) => kept.set(key, value),
      removeItem: (key) => kept.delete(key),
    };
  }
}

export const device = open("localStorage");
const tab = open("sessionStorage");

/** A server without keys opens a case to whoever has an id of this form. */
export const randomId = () =>
  [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(16).padStart(8, "0")).join("");

// A user's tabs share a mark on the device, and signing out removes it. So a tab that was asleep
// at that moment, or is restored later, ends too.
const markOf = (user) => `${SESSION}.${user}`;

export function wasSignedOut() {
  const session = JSON.parse(tab.getItem(SESSION));
  return session !== null && device.getItem(markOf(session.user)) !== session.mark;
}

/** The link that `serve` prints holds the admin's token, which must not stay in the address. */
export function takeTokenFromLink() {
  const token = new URLSearchParams(location.search).get("token");
  if (!/^[\w-]+$/.test(token ?? "")) return;
  forgetInTab();
  device.setItem(KEY, token);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** An address can name a ticket and a customer, so Back leads to it only in the same session. */
export function guardAddress() {
  const [stamp, session] = [history.state, JSON.parse(tab.getItem(SESSION))];
  const hasEnded = stamp && device.getItem(markOf(stamp.user)) !== stamp.mark;
  const isAnothers = stamp && session && stamp.user !== session.user;
  if (hasEnded || isAnothers) history.replaceState(null, "", location.pathname);
  if (session && !wasSignedOut() && device instanceof Storage) history.replaceState(session, "");
}

export function storedKey() {
  if (wasSignedOut()) forgetInTab();
  return tab.getItem(KEY) ?? device.getItem(KEY);
}

export function keepKey(key, user, { remember }) {
  const mark = device.getItem(markOf(user)) ?? randomId();
  device.setItem(markOf(user), mark);
  tab.setItem(SESSION, JSON.stringify({ user, mark }));
  tab.setItem(KEY, key);
  if (remember) device.setItem(KEY, key);
}

export function forgetInTab() {
  tab.removeItem(KEY);
  tab.removeItem(SESSION);
}

export function forgetRefused(key) {
  tab.removeItem(KEY);
  if (device.getItem(KEY) === key) device.removeItem(KEY);
}

export function forgetEverywhere(user) {
  device.removeItem(KEY);
  device.removeItem(markOf(user));
  forgetInTab();
}
