// Calls to the server. Every failure becomes an Error whose message a person can act on.
const BASE = location.pathname.replace(/\/?$/, "/"); // A proxy may serve the page under any path.
const TOKEN_KEY = `kgqa token ${BASE}`;
let token = "";

class TokenNeeded extends Error {}

// The token lasts as long as the tab does. A browser that blocks storage keeps it until the page is reloaded.
function keepToken(given) {
  token = given ?? token;
  try {
    if (given) sessionStorage.setItem(TOKEN_KEY, given);
    token = sessionStorage.getItem(TOKEN_KEY) ?? "";
  } catch {}
}

async function call(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  const sent = typeof body === "string" ? body : JSON.stringify(body);
  const response = await fetch(BASE + path, { method: body ? "POST" : "GET", headers, body: sent, signal }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  signal?.throwIfAborted();
  if (!response) throw new Error("The server could not be reached. Check that kgqa serve is still running.");
  if (response.ok && reply) return reply;
  if (response.status === 401 && reply?.detail) {
    throw new TokenNeeded(token ? "That token is wrong. Enter the one in the server's KGQA_TOKEN." : "This server needs its access token.");
  }
  throw new Error(complaint(response, reply?.detail));
}

function complaint({ status, ok }, detail) {
  if (typeof detail === "string") return detail;
  if (detail?.[0]?.msg) return `The request was refused, at “${detail[0].loc.at(-1)}”: ${detail[0].msg}.`;
  if (ok) return "The reply was cut short, or did not come from kgqa. A proxy may want you to sign in again.";
  if (status === 413) return "The request is too large for the proxy in front of kgqa.";
  if (status >= 502 && status <= 504) return `The proxy got no reply from kgqa (status ${status}). Check that kgqa serve is still running.`;
  return `The server failed with status ${status}. Its log may say why.`;
}

// A part of a view that arrives after the rest.
function later(promise) {
  const part = make("div", {}, soft("Loading…"));
  promise.catch((error) => soft(error.message)).then((content) => part.replaceChildren(make("div", {}, content)));
  return part;
}
