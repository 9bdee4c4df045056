// One's own password and tokens, and for the owner the other users.

import { api, get, post, refresh, session } from "./api.js";
import { button, card, complain, dialog, div, field, fill, form, html, input, muted, notify, select, submit, table, when } from "./dom.js";

const ROLES = { player: "Player", editor: "Editor" };
const password = (name, kind = "new") => input(name, { type: "password", required: true, minlength: kind === "new" && 8, autocomplete: `${kind}-password` });

export default async function account(root) {
  const [tokens, users] = await Promise.all([get("tokens"), get("users")]);

  async function signOut() {
    await api("DELETE", "session");
    sessionStorage.clear();
    session.name = null;
    refresh();
  }

  async function makeToken(values) {
    const { token } = await post("tokens", values);
    dialog("Your new token", muted("Copy it now: the studio keeps only its hash."), html("pre", { id: "token" }, token))
      .addEventListener("close", refresh);
  }

  const changePassword = (values, element) =>
    api("PUT", "session/password", values).then(() => element.reset(notify("Your password is changed.")));

  fill(root, div("split",
    div("stack",
      card(null, div("row", html("h2", { class: "grow" }, `${session.name} · ${ROLES[session.role]}`), button("Sign out", signOut)),
        form(changePassword, div("fields", !session.is_owner && field("Old password", password("old", "current")),
          field("New password", password("new"))), submit("Set my password"))),
      card("Tokens", muted("A program uses one for the API, the bot exchange or the coach's events."),
        table(null, tokens.map((token) => [[token.label, div("muted", when(token.created))],
          token.is_current ? "this browser" : button("Revoke", () => api("DELETE", `tokens/${token.id}`).then(refresh))])),
        form(makeToken, div("row ends", field("What is it for?", input("label", { required: true, maxlength: 40 })), submit("Make a token"))))),
    session.is_owner && card("Users", muted("A player plays, reviews and practises. An editor also changes the rules, for everyone."),
      table(null, users.map(userRow), { id: "users" }),
      form((values) => post("users", values).then(refresh),
        div("fields", field("Name", input("name", { required: true, maxlength: 40 })), field("Password", password("password")),
          field("Role", select("role", ROLES))), submit("Add the user")))));
}

function userRow(user) {
  if (user.is_owner) return [user.name, "Owner", ""];
  const change = (body) => api("PATCH", `users/${user.id}`, body);
  const setPassword = (values) => change(values).then(() => refresh(notify(`${user.name} has a new password.`)));
  const reset = () => dialog(`A new password for ${user.name}`, form(setPassword,
    muted("This signs them out everywhere, and revokes their tokens."), field("Password", password("password")), submit("Set it")));
  const setRole = ({ target }) => change({ role: target.value })
    .then(() => notify(`${user.name} is now ${(user.role = target.value) === "editor" ? "an editor" : "a player"}.`), complain)
    .then(() => (target.value = user.role));
  const remove = () => confirm(`Remove ${user.name}, with their games? They forfeit those in progress against other users.`)
    && api("DELETE", `users/${user.id}`).then(() => refresh(notify(`${user.name} is removed.`)));
  return [user.name, select("role", ROLES, user.role, { "aria-label": `${user.name}'s role`, onchange: setRole }),
    [button("Password", reset), " ", button("Remove", remove)]];
}
