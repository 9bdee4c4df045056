// Speaking to the server.

export const session = { name: null, role: null, is_owner: false, csrf: "" };

// A refusal is thrown as an Error with its `status` and the other fields of its JSON.
async function request(method, path, body, mayRetry = true) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = { "X-CSRF-Token": session.csrf, ...(isJson && { "Content-Type": "application/json" }) };
  const response = await fetch(`/api/${path}`, { method, headers, body: isJson ? JSON.stringify(body) : body })
    .catch(() => Promise.reject(new Error("The studio cannot be reached. Is it still running?")));
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  // Signing in in another tab replaces the cookie of this one.
  if (mayRetry && answer.error.includes("X-CSRF-Token")) {
    const before = session.name;
    if (Object.assign(session, await get("session")).name === before) return request(method, path, body, false);
    refresh();
    throw new Error(`Nothing was done: this browser has signed in as ${session.name} meanwhile.`);
  }
  if (response.status === 401 && session.name) {
    session.name = null;
    refresh();
  }
  throw Object.assign(new Error(answer.error.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))), answer, { status: response.status });
}

export const api = (...asked) => request(...asked).then((response) => (response.status === 204 ? null : response.json()));

// Through a request of its own, so that a refusal is shown as one.
export async function download(name, path, body) {
  const href = URL.createObjectURL(await (await request(body ? "POST" : "GET", path, body)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// A view's state, which outlasts leaving it and a reload. Setting a field stores it.
export function remembered(name, initial) {
  const key = `state ${session.name}/${name}`;
  return new Proxy({ ...initial, ...JSON.parse(sessionStorage.getItem(key)) }, {
    set(state, field, value) {
      state[field] = value;
      try {
        sessionStorage.setItem(key, JSON.stringify(state));
      } catch {
        sessionStorage.removeItem(key);
      }
      return true;
    },
  });
}

export const get = (path, query) => api("GET", query ? `${path}?${new URLSearchParams(query)}` : path);
export const post = (path, body) => api("POST", path, body);
export const isTurnOf = (name, match) => !match.result && { B: match.black, W: match.white }[match.to_play] === name;
export const go = (path) => location.assign(`/#/${path}`);
export const refresh = () => dispatchEvent(new Event("hashchange"));
