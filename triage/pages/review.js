// The review page. An article's text only ever becomes text nodes.
const words = navigator.language.toLowerCase().startsWith("zh") ? WORDS.zh : WORDS.en;
const byId = (id) => document.getElementById(id);
const data = byId("data").children; // the batch, this script, then an element for each article
const batch = JSON.parse(data[0].textContent);
const ids = batch.items.map(([id]) => id);
const STEP = 12000; // characters that are laid out at once
const PREFIX = "triage:";

// By review id: verdict, ground, note, decided_at and isSaved. Each has a key of its own in the
// browser's storage, so that no two pages overwrite each other.
const answers = new Map();
const undoable = [];
let place = 0; // past the last article is the closing screen
let shown = null; // the article, with the `first` and `last` of its pieces that are on the page

function element(tag, text, attributes = {}) {
  const made = document.createElement(tag);
  made.textContent = text;
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key));
  } catch {
    return null;
  }
}

function forgetSavedBatches() {
  const own = new Set(ids);
  for (const key of Object.keys(localStorage).filter((one) => one.startsWith(PREFIX))) {
    const id = key.slice(PREFIX.length);
    if (!own.has(id) && stored(id)?.isSaved) localStorage.removeItem(key);
  }
}

function store(key, value) {
  const write = () => localStorage.setItem(PREFIX + key, JSON.stringify(value));
  try {
    try {
      write();
    } catch {
      forgetSavedBatches();
      write();
    }
  } catch {
    byId("no-storage").hidden = false;
  }
}

function setAnswer(id, answer) {
  answers.set(id, answer);
  store(id, answer);
}

const answerOf = (id) => answers.get(id) ?? {};
const answered = () => ids.filter((id) => answerOf(id).verdict);
const hasUnsaved = () => answered().some((id) => !answerOf(id).isSaved);
const inWords = ({ verdict, ground }) => [words[verdict], ground].filter(Boolean).join(", ");

function firstOpen(from) {
  const found = ids.findIndex((id, n) => n >= from && !answerOf(id).verdict);
  return found < 0 ? ids.length : found;
}

function announce(message) {
  byId("status").textContent = message;
}

function nodes(pieces) {
  return pieces.map(([text, tag]) => (tag ? element(tag, text) : document.createTextNode(text)));
}

// The edge that lies so many characters from the piece at `edge`, in a direction.
function reach(edge, direction, characters) {
  let [at, left] = [edge, characters];
  for (; left > 0 && shown.pieces[direction < 0 ? at - 1 : at]; at += direction) {
    left -= shown.pieces[direction < 0 ? at - 1 : at][0].length;
  }
  return at;
}

function extend(first, last) {
  byId("text").prepend(...nodes(shown.pieces.slice(first, shown.first)));
  byId("text").append(...nodes(shown.pieces.slice(shown.last, last)));
  Object.assign(shown, { first, last });
  byId("earlier").hidden = first === 0;
  byId("later").hidden = last === shown.pieces.length;
}

// Show the text round one of its pieces, and bring that into view.
function openAt(piece) {
  byId("text").replaceChildren();
  Object.assign(shown, { first: piece, last: piece, lead: piece });
  extend(reach(piece, -1, STEP / 3), reach(piece, 1, STEP));
  const [node, main] = [byId("text").childNodes[piece - shown.first], byId("main")];
  main.scrollTop = 0;
  if (node?.getBoundingClientRect?.().bottom > main.getBoundingClientRect().bottom) {
    main.scrollTop = node.getBoundingClientRect().top - main.offsetTop - main.clientHeight / 4;
  }
}

function nextHighlight() {
  const marks = shown?.pieces.flatMap(([, tag], n) => (tag ? [n] : [])) ?? [];
  if (marks.length) openAt(marks.find((n) => n > shown.lead) ?? marks[0]);
}

function reasonLines(reasons) {
  const lines = reasons?.match(/(?:“[^”]*”|[^;,]|,(?! “))+/g) ?? [];
  const translated = (line) => words.phrases.reduce((text, pair) => text.replace(...pair), line);
  // The isolates keep a right-to-left phrase from turning its number round.
  const isolated = (line) => line.replace(/“.*[\u0590-\u08ff].*”/, "\u2068$&\u2069");
  return lines.map((line) => isolated(translated(line.trim()))).join("\n");
}

function showFacts(article) {
  const { queue, score, reasons, length, copies, article_id, columns, hidden, changes } = article;
  const facts = [
    [words.queue, words[queue]],
    [words.reasons, reasonLines(reasons)],
    [words.score, score?.toFixed(3)],
    [words.characters, length > 1000 && length.toLocaleString()],
    [words.copies, copies > 1 && copies],
    ...columns.map(([name, value]) => [name === "category" ? words.category : name, value]),
    [words.article_id, article_id],
  ].filter(([, value]) => value);
  byId("facts").replaceChildren(
    ...facts.flatMap(([name, value]) => [element("dt", name), element("dd", value)]),
  );
  for (const [id, pieces] of [
    ["hidden", hidden ? [[hidden]] : []],
    ["changes", changes || []],
  ]) {
    byId(id).hidden = !pieces.length;
    byId(id).lastElementChild.replaceChildren(...nodes(pieces));
  }
}

function showProgress() {
  const [done, answer, isEnd] = [answered().length, answerOf(ids[place]), place === ids.length];
  byId("position").textContent = `${Math.min(place + 1, ids.length)} / ${ids.length}`;
  Object.assign(byId("progress"), { max: ids.length || 1, value: done });
  byId("save").classList.toggle("unsaved", hasUnsaved());
  byId("tally").textContent = words.tally(done, ids.length);
  byId("advice").textContent = hasUnsaved() ? words.unsaved : done ? words.allSaved : "";
  byId("resume").hidden = done === ids.length;
  for (const button of document.querySelectorAll("[data-verdict]")) {
    const { verdict, ground } = button.dataset;
    const isChosen = verdict === answer.verdict && (!ground || ground === answer.ground);
    button.setAttribute("aria-pressed", isChosen);
    button.disabled = isEnd;
  }
  byId("skip").disabled = byId("note").disabled = isEnd;
  byId("back").disabled = place === 0;
  byId("undo").disabled = !undoable.length;
}

function go(to) {
  place = Math.max(0, Math.min(to, ids.length));
  const isEnd = place === ids.length;
  shown = null;
  byId("reading").hidden = byId("about").hidden = true;
  byId("end").hidden = !isEnd;
  byId("note").value = answerOf(ids[place]).note ?? "";
  showProgress();
  if (isEnd) {
    byId("end").focus();
  } else if (data[place + 3]) {
    shown = JSON.parse(data[place + 2].textContent);
    byId("reading").hidden = byId("about").hidden = false;
    showFacts(shown);
    // The language picks the forms of the Han characters, and a screen reader's voice.
    const start = batch.items[place][1];
    byId("text").lang = /[ぁ-ヿ]/.test(start) ? "ja" : /[一-鿿]/.test(start) ? "zh" : "";
    openAt(shown.changes || shown.hidden ? 0 : shown.lead);
    byId("text").focus({ preventScroll: true });
  } else if (document.readyState === "loading") {
    setTimeout(() => shown || go(place), 20); // the browser has yet to read all of it
  }
}

function change(id, fields) {
  const decided_at = new Date(Math.max(Date.now(), Date.parse(answerOf(id).decided_at) + 1 || 0));
  setAnswer(id, { ...answerOf(id), ...fields, decided_at: decided_at.toJSON(), isSaved: false });
}

function decide(verdict, ground) {
  if (!shown) return;
  const before = answerOf(ids[place]);
  undoable.push([place, { verdict: before.verdict, ground: before.ground }]);
  change(ids[place], { verdict, ground });
  announce(words.given(place + 1, inWords({ verdict, ground })));
  go(firstOpen(place + 1));
}

function undo() {
  if (!undoable.length) return;
  const [at, before] = undoable.pop();
  change(ids[at], before);
  announce(words.undone);
  go(at);
}

function save() {
  const [done, name] = [answered(), byId("reviewer").value.trim()];
  if (!done.length) return announce(words.nothingToSave);
  const lines = done.map((review_id) => {
    const { verdict, ground = "", note = "", decided_at } = answerOf(review_id);
    return `${JSON.stringify({ review_id, verdict, reviewer: name, ground, note, decided_at })}\n`;
  });
  const time = new Date().toJSON().replace(/\W/g, "").slice(0, 15);
  const file = `${["verdicts", batch.id, name, time].filter(Boolean).join("-")}.jsonl`;
  const href = URL.createObjectURL(new Blob(lines, { type: "application/octet-stream" }));
  element("a", "", { href, download: file }).click();
  for (const id of done) setAnswer(id, { ...answerOf(id), isSaved: true });
  announce(words.saved(done.length, file));
  showProgress();
}

function openList() {
  const entries = batch.items.map(([id, start], n) => {
    const [answer, entry] = [answerOf(id), element("li", "")];
    const button = element("button", `${n + 1}. `, { type: "button", value: n });
    if (answer.verdict)
      button.append(element("b", `${inWords(answer)} `, { class: answer.verdict }));
    button.append(element("bdi", start));
    if (n === place) button.setAttribute("aria-current", "true");
    entry.append(button);
    return entry;
  });
  byId("entries").replaceChildren(...entries);
  byId("list").showModal();
  entries[Math.min(place, ids.length - 1)]?.firstChild.focus();
}

const keys = {
  s: () => go(place + 1),
  arrowright: () => go(place + 1),
  arrowleft: () => go(place - 1),
  u: undo,
  l: openList,
  "?": openList,
  m: nextHighlight,
  n: () => byId("note").focus(),
};

function addChoice(parent, label, key, verdict, ground) {
  const button = element("button", label, { type: "button", class: verdict });
  Object.assign(button.dataset, { verdict }, ground && { ground }, key && { key });
  button.onclick = () => decide(verdict, ground);
  byId(parent).append(button);
  if (key) {
    button.setAttribute("aria-keyshortcuts", key);
    keys[key] = button.onclick;
  }
}

function onKey(event) {
  // On a Cyrillic or Arabic layout, or under an input method, a key goes by its place.
  const byPlace = event.code.match(/^(?:Key|Digit)(.)$/)?.[1];
  const key = (/^[ -~]$|^Arrow|^E/.test(event.key) ? event.key : (byPlace ?? "")).toLowerCase();
  let action = event.altKey || event.repeat ? null : keys[key];
  if (event.ctrlKey || event.metaKey) {
    action = key === "s" ? save : null;
  } else if (event.target === byId("note")) {
    const isDone = ["enter", "escape"].includes(key) && !event.isComposing;
    action = isDone ? () => byId("text").focus({ preventScroll: true }) : null;
  } else if (byId("list").open) {
    action = null;
  }
  if (action) {
    event.preventDefault();
    action();
  }
}

function start() {
  document.documentElement.lang = words === WORDS.zh ? "zh" : "en";
  document.title = words.title(batch.id);
  for (const one of document.querySelectorAll("[data-word]")) one.append(words[one.dataset.word]);
  for (const one of document.querySelectorAll("[data-label]")) {
    one.ariaLabel = one.placeholder = words[one.dataset.label];
  }
  for (const grade of batch.grades) addChoice("grades", words[grade], grade[0], grade);
  for (const [n, ground] of batch.grades.includes("bad") ? batch.grounds.entries() : []) {
    addChoice("grounds", ground, n < 9 ? `${n + 1}` : "", "bad", ground);
  }
  const clicks = {
    back: keys.arrowleft,
    skip: keys.s,
    undo,
    save,
    resume: () => go(firstOpen(0)),
    earlier: () => extend(reach(shown.first, -1, 4 * STEP), shown.last),
    later: () => extend(shown.first, reach(shown.last, 1, 4 * STEP)),
    "open-list": openList,
    "close-list": () => byId("list").close(),
    entries: ({ target }) => {
      byId("list").close();
      go(Number(target.closest("button")?.value ?? place));
    },
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).onclick = action;
  const atTheFoot = ([{ isIntersecting }]) => isIntersecting && shown && clicks.later();
  new IntersectionObserver(atTheFoot).observe(byId("later"));
  byId("note").oninput = ({ target }) => {
    change(ids[place], { note: target.value });
    showProgress();
  };
  byId("reviewer").value = batch.reviewer ?? stored("name") ?? "";
  byId("reviewer").oninput = ({ target }) => store("name", target.value);
  addEventListener("keydown", onKey);
  addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
  const recall = (id) => answers.set(id, stored(id) ?? {});
  addEventListener("storage", ({ key }) => {
    if (answers.has(key?.slice(PREFIX.length))) recall(key.slice(PREFIX.length));
    showProgress();
  });
  addEventListener("DOMContentLoaded", () => shown || go(place));
  ids.forEach(recall);
  store("name", stored("name"));
  go(firstOpen(ids.findLastIndex((id) => answerOf(id).verdict) + 1));
}

start();
