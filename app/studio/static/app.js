// The frame: signing in, the sections, and which view an address shows.

import { get, isTurnOf, post, refresh, session } from "./api.js";
import { byId, card, div, field, fill, form, html, input, link, muted, poll, submit } from "./dom.js";

// For each first part of an address: its section, its view, and the view for longer addresses.
const ROUTES = {
  games: ["Games", "library", "review"],
  play: ["Play", "lobby", "match"],
  practice: ["Practice", "practice"],
  joseki: ["Joseki", "joseki"],
  workbench: ["Workbench", "workbench"],
  api: ["API", "reference"],
  account: ["Account", "account"],
};
let leaving = new AbortController();

function signIn(hasExpired) {
  const enter = async (values) => {
    Object.assign(session, await post("session", values));
    refresh();
  };
  return div("welcome", card("Sign in",
    hasExpired && html("p", { class: "error" }, "That link is from an earlier start. Use the one that the studio printed last."),
    form(enter,
      field("Name", input("name", { required: true, autocomplete: "username", autofocus: true })),
      field("Password", input("password", { type: "password", required: true, autocomplete: "current-password" })),
      submit("Sign in")),
    muted("The owner signs in with the link that ", html("code", {}, "kosumi serve"), " prints, and adds the other users.")));
}

// Marks the link while another user waits for a move.
function callToPlay(section, life) {
  const isWaiting = (match) => match.black && match.white && match.black !== match.white && isTurnOf(session.name, match);
  const look = async () => {
    section.title = section.classList.toggle("calls", (await get("matches")).some(isWaiting)) ? "It is your turn" : "";
  };
  look().catch(() => {});
  poll(life, look, 10000);
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const life = leaving.signal;
  const [first, ...rest] = (location.hash.slice(2) || (location.pathname === "/docs" ? "api" : "")).split("/");
  const section = Object.hasOwn(ROUTES, first) ? first : "games";
  const [title, plain, longer = plain] = ROUTES[section];
  const links = Object.entries(ROUTES).map(([path, [name]]) => {
    const one = link(path, path === "account" ? session.name : name);
    one.ariaCurrent = path === section ? "page" : null;
    return one;
  });
  fill(document.querySelector("nav"), session.name ? links : []);
  document.title = `${title} · Kosumi`;
  const root = div("");
  fill(byId("view"), root);
  if (!session.name && section !== "api") return fill(root, signIn(first === "expired"));
  if (session.name && section !== "play") callToPlay(links[Object.keys(ROUTES).indexOf("play")], life);
  try {
    const view = await import(`./${rest.length ? longer : plain}.js`);
    if (!life.aborted) await view.default(root, rest.map(decodeURIComponent), life);
  } catch (problem) {
    if (!life.aborted) fill(root, card("This cannot be shown", html("p", { class: "error" }, problem.message)));
  }
}

Object.assign(session, await get("session").catch(() => ({})));
addEventListener("hashchange", show);
show();
