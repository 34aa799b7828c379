// A browser may refuse storage to a page in another site's frame. It then lasts until a reload.

function open(name) {
  try {
    window[name].getItem("caselore.key");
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
export const tab = open("sessionStorage");
