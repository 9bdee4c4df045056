// The API's pages, made from /openapi.json. Each route can be tried as the user who is signed in.

import { session } from "./api.js";
import { card, div, field, fill, form, html, input, muted, submit, table } from "./dom.js";

const prose = (text = "") => text.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part));

export default async function reference(root) {
  const api = await (await fetch("/openapi.json")).json();
  const resolved = (schema) => (schema.$ref ? api.components.schemas[schema.$ref.split("/").pop()] : schema);
  const typeOf = (given) => {
    const schema = resolved(given);
    const choices = schema.enum?.map((value) => JSON.stringify(value)) ?? schema.anyOf?.map(typeOf);
    return choices?.join(" | ") ?? (schema.items ? `[${typeOf(schema.items)}]` : schema.contentMediaType ? "file" : schema.type);
  };
  // The fields of an answer, written like TypeScript. A type inside itself, or deep down, stays a name.
  function outline(given, around = []) {
    const [schema, name] = [resolved(given), given.$ref?.split("/").pop()];
    if (name && (around.includes(name) || around.length > 3) && schema.properties) return name;
    const inner = (one) => outline(one, [...around, ...(schema.properties ? [name] : [])]);
    const fields = Object.entries(schema.properties ?? {}).map(([key, one]) =>
      `${key}${schema.required?.includes(key) ? "" : "?"}: ${inner(one)}${one.description ? `  // ${one.description}` : ""}`);
    if (fields.length) return `{\n${fields.join("\n").replace(/^/gm, "  ")}\n}`;
    if (schema.additionalProperties?.constructor === Object) return `{ [name]: ${inner(schema.additionalProperties)} }`;
    if ("const" in schema) return JSON.stringify(schema.const);
    return (schema.anyOf ?? schema.oneOf)?.map(inner).join(" | ") ?? (schema.items ? `[${inner(schema.items)}]` : [typeOf(schema) ?? "any"].flat().join(" | "));
  }
  const exampleOf = (schema) => schema.examples?.[0] ?? schema.default ?? { array: [], integer: 0, number: 0, boolean: false }[schema.type] ?? "";

  function operation(path, method, about) {
    const [mediaType, content] = Object.entries(about.requestBody?.content ?? {})[0] ?? [];
    const { properties = {}, required = [] } = content ? resolved(content.schema) : {};
    const parameters = about.parameters ?? [];
    const rows = [...parameters.map((one) => [one.name, one.schema, one.required]),
      ...Object.entries(properties).map(([name, schema]) => [name, schema, required.includes(name)])];
    const example = Object.entries(properties).filter(([name, schema]) => required.includes(name) || schema.examples || name === "access_token");
    const answer = html("pre", { class: "answer", hidden: true });

    async function attempt({ body, ...values }) {
      const query = parameters.filter((one) => one.in === "query" && values[one.name]).map((one) => [one.name, values[one.name]]);
      const response = await fetch(`${path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(values[name]))}?${new URLSearchParams(query)}`,
        { method: method.toUpperCase(), body, headers: { "Content-Type": "application/json", "X-CSRF-Token": session.csrf } });
      const text = await response.text();
      const isJson = text && response.headers.get("content-type")?.includes("json");
      answer.textContent = `${response.status}\n${(isJson ? JSON.stringify(JSON.parse(text), null, 2) : text).slice(0, 20000)}`;
      answer.hidden = false;
    }

    const [status, { content: answered = {} }] = Object.entries(about.responses)[0];
    const [answerType, { schema: shape } = {}] = Object.entries(answered)[0] ?? [];
    const canTry = mediaType !== "multipart/form-data" && path !== "/api/events";
    return html("details", { class: "route" },
      html("summary", {}, html("b", { class: `method ${method}` }, method.toUpperCase()), html("code", {}, path), html("span", { class: "muted" }, about.summary)),
      html("p", {}, prose(about.description)),
      rows.length > 0 && table([mediaType ?? "Parameter", "Type", "Default", ""], rows.map(([name, schema, isRequired]) =>
        [html("code", {}, name), typeOf(schema), isRequired ? "required" : JSON.stringify(schema.default), schema.description])),
      shape && answerType !== "text/html" ? html("details", { class: "shape" }, html("summary", {}, `The answer: ${status}, ${answerType}`), html("pre", {}, outline(shape)))
        : muted(`The answer: ${status}${answerType ? `, ${answerType}` : ""}`),
      canTry && form(attempt, div("fields", parameters.map((one) => field(one.name, input(one.name, { required: one.required })))),
        content && html("textarea", { name: "body", rows: 5, "aria-label": "The request's JSON" },
          JSON.stringify(Object.fromEntries(example.map(([name, schema]) => [name, exampleOf(schema)])), null, 2)),
        submit("Send"), answer));
  }

  const sections = {};
  for (const [path, methods] of Object.entries(api.paths)) {
    for (const [method, about] of Object.entries(methods)) (sections[about.tags[0]] ??= []).push(operation(path, method, about));
  }
  fill(root, div("stack",
    card(`The API of Kosumi ${api.info.version}`, html("p", {}, prose(api.info.description)),
      muted("For tools: ", html("a", { href: "/openapi.json" }, "openapi.json"))),
    Object.entries(sections).map(([tag, operations]) => card(tag, operations))));
}
