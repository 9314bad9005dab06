// Dictation and reading aloud, with the browser's own speech. One runs at a time, and while it
// does, a line above the box says where the audio or the text goes.

import { byId, isTouch, make } from "./dom.js";
import { on, showProblem } from "./page.js";

const LISTENING =
  "Listening. Your browser may send the audio to its maker, such as Google, Microsoft or Apple. " +
  "Threadmend gets only the text that you send.";
const READING_HERE = "Reading aloud, with a voice on this device.";
const READING_ELSEWHERE = "Reading aloud. Your browser may send the text to its maker’s speech service.";
const DICTATION_FAILURES = {
  "not-allowed": "The browser does not allow this site to use the microphone.",
  "service-not-allowed": "Speech recognition is switched off in this browser.",
  "audio-capture": "No microphone was found.",
  "no-speech": "Nothing was heard.",
  network: "The browser could not reach its speech service.",
  "language-not-supported": "The browser cannot take dictation in its language.",
};
// Some voices fall silent in the middle of a long text, so it is spoken a sentence at a time.
const LONGEST_UTTERANCE = /\S.{0,200}(?=\s|$)|\S{1,200}/g;

const line = byId("speech");
let current = null; // The button that started it, and how to stop it.

function stop() {
  current?.stop();
  current = null;
  line.replaceChildren();
}

function begin(activity, notice, label) {
  current = activity;
  showProblem();
  const onclick = () => {
    activity.button.focus();
    (activity.finish ?? stop)();
  };
  line.replaceChildren(make("span", {}, notice), make("button", { type: "button", onclick }, label));
}

export function dictate(button) {
  if (current?.button === button) return current.finish();
  stop();
  const box = byId("prompt");
  const [before, after] = [box.value.slice(0, box.selectionEnd), box.value.slice(box.selectionEnd)];
  let written = box.value;

  const recognition = new (window.SpeechRecognition ?? window.webkitSpeechRecognition)();
  // Android repeats earlier words when it listens on, so a phone takes one stretch of speech.
  Object.assign(recognition, { lang: navigator.language, interimResults: true, continuous: !isTouch() });
  recognition.onresult = ({ results }) => {
    if (box.value !== written) return stop(); // The person's own change wins.
    const heard = [...results].map(([{ transcript }]) => transcript.trim()).join(" ");
    const upToCaret = before + (/\S$/.test(before) ? " " : "") + heard;
    written = box.value = upToCaret + (/^\S/.test(after) ? " " : "") + after;
    box.setSelectionRange(upToCaret.length, upToCaret.length);
    box.dispatchEvent(new Event("input", { bubbles: true }));
  };
  recognition.onerror = ({ error }) => {
    stop();
    if (error !== "aborted") showProblem(DICTATION_FAILURES[error] ?? `Dictation failed (${error}).`);
  };
  recognition.onend = stop;
  const activity = {
    button,
    finish: () => recognition.stop(), // The last words still arrive.
    stop() {
      recognition.onresult = recognition.onerror = recognition.onend = null;
      recognition.abort();
      button.ariaPressed = false;
    },
  };
  begin(activity, LISTENING, "Stop listening");
  button.ariaPressed = true;
  recognition.start();
  if (!isTouch()) box.focus();
}

export async function readAloud(button) {
  const wasReading = current?.button === button;
  stop();
  if (wasReading) return;
  const voice = await localVoice();
  stop();
  const sentences = sentencesOf(button.closest("article"));
  const activity = { button, stop: () => speechSynthesis.cancel() };
  begin(activity, voice ? READING_HERE : READING_ELSEWHERE, "Stop reading");

  function speakNext() {
    if (current !== activity) return;
    if (!sentences.length) return stop();
    // Held here, because a browser may otherwise collect it before it has ended.
    activity.utterance = Object.assign(new SpeechSynthesisUtterance(sentences.shift()), {
      voice,
      onend: speakNext,
      onerror({ error }) {
        if (current !== activity) return;
        stop();
        if (!["interrupted", "canceled"].includes(error)) showProblem(`The browser could not read aloud (${error}).`);
      },
    });
    speechSynthesis.speak(activity.utterance);
  }
  speakNext();
}

// A voice for the browser's language that sends nothing anywhere, or null.
async function localVoice() {
  if (!speechSynthesis.getVoices().length) {
    await new Promise((resolve) => {
      speechSynthesis.onvoiceschanged = resolve;
      setTimeout(resolve, 500);
    });
  }
  const [language] = navigator.language.split("-");
  const voices = speechSynthesis.getVoices().filter((voice) => voice.localService && voice.lang.startsWith(language));
  return voices.find((voice) => voice.default) ?? voices.find(({ lang }) => lang === navigator.language) ?? voices[0] ?? null;
}

// The answer, without its thinking and tool calls. Code and diagrams are only mentioned.
function sentencesOf(article) {
  const text = [...article.querySelectorAll(".body > .prose")].map(spoken).join("\n");
  const sentences = new Intl.Segmenter(undefined, { granularity: "sentence" }).segment(text);
  return [...sentences].flatMap(({ segment }) => segment.replace(/\s+/g, " ").trim().match(LONGEST_UTTERANCE) ?? []);
}

function spoken(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data.replaceAll("\n", " ");
  if (!node.matches || node.matches("button, annotation, [hidden]")) return "";
  if (node.matches("pre, svg, figure, .code")) return "\nCode or a diagram is left out here.\n";
  const text = [...node.childNodes].map(spoken).join("");
  return node.matches("p, li, td, th, br, div, h1, h2, h3, h4, h5, h6") ? `${text}\n` : text;
}

on("sent", stop);
addEventListener("pagehide", stop);
