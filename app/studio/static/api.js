// Speaking to the server.

export const session = { name: null, role: null, is_owner: false, csrf: "" };

// A refusal is thrown as an Error with its `status` and the other fields of its JSON.
export async function api(method, path, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = { "X-CSRF-Token": session.csrf, ...(isJson && { "Content-Type": "application/json" }) };
  const response = await fetch(`/api/${path}`, { method, headers, body: isJson ? JSON.stringify(body) : body })
    .catch(() => Promise.reject(new Error("The studio cannot be reached. Is it still running?")));
  const answer = response.status === 204 ? null : await response.json().catch(() => ({ error: response.statusText }));
  if (response.ok) return answer;
  if (response.status === 401 && session.name) {
    session.name = null;
    dispatchEvent(new Event("hashchange"));
  }
  throw Object.assign(new Error(answer.error[0].toUpperCase() + answer.error.slice(1)), answer, { status: response.status });
}

export const get = (path, query) => api("GET", query ? `${path}?${new URLSearchParams(query)}` : path);
export const post = (path, body) => api("POST", path, body);
export const isTurnOf = (name, match) => !match.result && { B: match.black, W: match.white }[match.to_play] === name;
export const go = (path) => location.assign(`/#/${path}`);
export const refresh = () => dispatchEvent(new Event("hashchange"));
