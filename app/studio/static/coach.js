// The coach's panel. It shows each line, and speaks it with the browser's voices.

import { get } from "./api.js";
import { div, html, select, tick } from "./dom.js";

const LINES_KEPT = 40;

export async function coach(life, onLanguage = () => {}) {
  const languages = await get("languages");
  const wanted = [localStorage.language, ...navigator.languages.flatMap((tag) => [tag, tag.split("-")[0]]), "en"];
  const language = select("language", languages, wanted.find((tag) => tag in languages), {
    "aria-label": "The coach's language",
    onchange: () => onLanguage((localStorage.language = language.value)),
  });
  const hush = () => globalThis.speechSynthesis?.cancel();
  const voice = tick("Speak", "speak", {
    checked: localStorage.speaks !== "false",
    onchange: (event) => hush((localStorage.speaks = event.target.checked)),
  });
  const lines = html("div", { id: "coach", role: "log" });
  const showLatest = () => (lines.scrollTop = lines.scrollHeight);
  addEventListener("resize", showLatest, { signal: life });
  life.addEventListener("abort", hush);

  return {
    element: html("section", { class: "card coach" }, div("row", html("h2", { class: "grow" }, "Coach"), voice, language), lines),
    language: () => language.value,
    clear: () => hush(lines.replaceChildren()),
    // What was said about an earlier position fades, and is no longer spoken.
    moveOn() {
      for (const line of lines.children) line.classList.add("earlier");
      hush();
    },
    // Its advice was for moves that have been taken back.
    takeBack() {
      for (const line of lines.querySelectorAll("[data-kind^=top]")) line.remove();
      this.moveOn();
    },
    say({ text, kind, language: lang }) {
      // A connection that is made again repeats the latest lines.
      if ([...lines.children].some((line) => line.textContent === text && !line.className)) return;
      lines.append(html("p", { lang, "data-kind": kind }, text));
      if (lines.children.length > LINES_KEPT) lines.firstChild.remove();
      showLatest();
      if (voice.firstChild.checked && globalThis.speechSynthesis) {
        speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(text), { lang }));
      }
    },
  };
}
