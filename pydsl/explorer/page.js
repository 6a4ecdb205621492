const byId = (id) => document.getElementById(id);
const { functions, stages, texts, origins } = JSON.parse(byId("data").textContent);
const sourceLines = functions.flatMap((owner) => owner.lines.map((line) => ({ ...line, owner })));
const textOf = (stage) => stage.lines.map((line) => texts[line]);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const state = {
  stage: stages.findIndex((stage) => stage.name === "frontend"),
  /** Places in `sourceLines`: the picked line, and then the calls through which it was reached. */
  picked: [],
  diff: false,
  only: false,
};

/** A list of lines, one of which is under the cursor. */
class Pane {
  constructor(id, onPick) {
    this.box = byId(id);
    this.rows = [];
    this.cursor = -1;
    this.onPick = onPick;
    this.box.addEventListener("click", (event) => {
      const index = this.rows.indexOf(event.target.closest(".row"));
      if (index >= 0) this.pick(index);
    });
    this.box.addEventListener("keydown", (event) => this.onKey(event));
  }

  clear() {
    this.moveCursor(-1);
    this.rows = [];
    this.box.replaceChildren();
  }

  add(parent, number, pieces, className = "") {
    const row = element("div", `row ${className}`, element("span", "gutter", number), ...pieces);
    Object.assign(row, { id: `${this.box.id}-${this.rows.length}`, role: "option" });
    this.rows.push(parent.appendChild(row));
  }

  moveCursor(index) {
    this.rows[this.cursor]?.removeAttribute("aria-selected");
    this.cursor = index;
    this.box.removeAttribute("aria-activedescendant");
    if (index < 0) return;
    this.rows[index].ariaSelected = "true";
    this.box.setAttribute("aria-activedescendant", this.rows[index].id);
  }

  pick(index) {
    this.moveCursor(index);
    this.onPick(index);
    this.reveal(index, "nearest");
  }

  /** Unlike `scrollIntoView`, this leaves the page, and a notebook around it, where they are. */
  reveal(index, manner = "upper") {
    const row = this.rows[index];
    if (!row) return;
    const { scrollTop, clientHeight } = this.box;
    const top = row.offsetTop - row.offsetHeight;
    const bottom = row.offsetTop + 2 * row.offsetHeight;
    if (top >= scrollTop && bottom <= scrollTop + clientHeight) return;
    if (manner === "upper") this.box.scrollTop = top - clientHeight / 4;
    else this.box.scrollTop = top < scrollTop ? top : bottom - clientHeight;
  }

  /** The places of the rows that match a selector. */
  find(selector) {
    return this.rows.flatMap((row, index) => (row.matches(selector) ? [index] : []));
  }

  onKey(event) {
    const shown = this.find(this.box.matches(".only") ? ".lit" : ".row");
    if (!shown.length) return;
    const page = Math.floor(this.box.clientHeight / this.rows[shown[0]].offsetHeight) - 1;
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Enter: 0 };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    this.pick(shown[clamp(shown.indexOf(this.cursor) + step, shown.length)]);
  }
}

function clamp(index, count) {
  return Math.max(0, Math.min(count - 1, index));
}

const source = new Pane("source", (index) => {
  pick([index]);
  goToBestMatch();
});

const listing = new Pane("listing", (index) => {
  // With the other lines hidden, a new pick would change the list under the cursor.
  if (listing.box.matches(".only")) return;
  pick(listing.origins[index]);
  source.moveCursor(state.picked[0] ?? -1);
  source.reveal(source.cursor);
});

function showSource() {
  for (const { name, file, lines } of functions) {
    const group = element("div", "", element("div", "file", file.split(/[\\/]/).at(-1)));
    Object.assign(group, { role: "group", ariaLabel: `${name}, in ${file}` });
    Object.assign(group.firstChild, { title: file, ariaHidden: "true" });
    const pieces = highlight(lines.map((line) => line.text), "python");
    lines.forEach(({ number, entries }, index) => {
      const tone = ["cost", "gain"].find((tone) => entries.some((entry) => entry.tone === tone));
      source.add(group, number, pieces[index], tone);
    });
    source.box.append(group);
  }
}

/** The stage before this one, if a diff against it means anything. */
function predecessor(index) {
  return stages[index - 1]?.language === stages[index].language ? stages[index - 1] : undefined;
}

function showTabs() {
  stages.forEach((stage, index) => {
    const before = predecessor(index);
    const tab = element("button", index && !before ? "first-of-language" : "", stage.name);
    const isIdle = String(before?.lines) === String(stage.lines);
    tab.classList.toggle("idle", isIdle);
    tab.title = stage.caption + (isIdle ? " (changed nothing)" : "");
    Object.assign(tab, { id: `stage-${index}`, type: "button", role: "tab" });
    tab.setAttribute("aria-controls", "panel");
    tab.addEventListener("click", () => showStage(index));
    byId("stages").append(tab);
  });
  byId("stages").addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    showStage(state.stage + step);
  });
}

function markTab() {
  const tabs = byId("stages");
  [...tabs.children].forEach((tab, index) => {
    tab.ariaSelected = String(index === state.stage);
    tab.tabIndex = index === state.stage ? 0 : -1;
  });
  const current = tabs.children[state.stage];
  if (tabs.contains(document.activeElement)) current.focus();
  tabs.scrollLeft = current.offsetLeft - tabs.clientWidth / 2;
  byId("panel").setAttribute("aria-labelledby", current.id);
}

/** The rows to show: each is a line of this stage or, in a diff, of the one before. */
function rowsOf(stage, before) {
  if (!before) return stage.lines.map((_, line) => ({ stage, line }));
  return diff(textOf(before), textOf(stage)).map(([old, line]) =>
    line === null
      ? { stage: before, line: old, change: "removed" }
      : { stage, line, change: old === null ? "added" : "" },
  );
}

function showStage(index) {
  state.stage = clamp(index, stages.length);
  const stage = stages[state.stage];
  const comparable = predecessor(state.stage);
  const before = state.diff ? comparable : undefined;
  markTab();
  byId("diff").ariaDisabled = String(!comparable);
  byId("diff").ariaPressed = String(Boolean(before));
  byId("stage-title").textContent = before ? `${before.name} \u2192 ${stage.name}` : stage.name;
  byId("caption").textContent = byId("caption").title = stage.caption;
  listing.box.ariaLabel = before ? `Changes made by ${stage.name}` : `Stage ${stage.name}`;

  const rows = rowsOf(stage, before);
  const pieces = highlight(rows.map((row) => texts[row.stage.lines[row.line]]), stage.language);
  listing.clear();
  listing.origins = rows.map((row) => origins[row.stage.origins[row.line]]);
  rows.forEach(({ line, change }, place) => {
    listing.add(listing.box, change === "removed" ? "\u00a0" : line + 1, pieces[place], change);
  });
  listing.box.scrollTo(0, 0);
  light();
  goToBestMatch();
}

function pick(places) {
  state.picked = places;
  light();
  showNotes();
}

function light() {
  const [line] = state.picked;
  source.rows.forEach((row, index) => row.classList.toggle("lit", state.picked.includes(index)));
  listing.rows.forEach((row, i) => row.classList.toggle("lit", listing.origins[i].includes(line)));
  const isFiltered = state.only && line !== undefined;
  listing.box.classList.toggle("only", isFiltered);
  byId("only").ariaDisabled = String(line === undefined);
  byId("only").ariaPressed = String(isFiltered);

  const count = (selector) => listing.find(selector).length;
  const all = plural(count(":not(.removed)"), "line");
  const parts = [line === undefined ? all : `${count(".lit:not(.removed)")} of ${all}`];
  if (byId("diff").ariaPressed === "true") {
    parts.push(`+${count(".added")} \u2212${count(".removed")}`);
  }
  byId("count").textContent = parts.join(", ");
  for (const id of ["previous", "next"]) byId(id).ariaDisabled = String(!matches().length);
}

/** The runs of lit lines or, if no line is picked, of changes. */
function runs() {
  const found = [];
  for (const index of listing.find(state.picked.length ? ".lit" : ".added, .removed")) {
    if (found.at(-1)?.at(-1) === index - 1) found.at(-1).push(index);
    else found.push([index]);
  }
  return found;
}

const matches = () => runs().map((run) => run[0]);

function goTo(index = -1) {
  listing.moveCursor(index);
  listing.reveal(index);
}

/** The first run is often a hoisted constant. The longest is more likely to be the work. */
function goToBestMatch() {
  goTo(runs().reduce((best, run) => (run.length > best.length ? run : best), [])[0]);
}

function showNotes() {
  const line = sourceLines[state.picked[0]];
  byId("notes-title").textContent = line
    ? `Line ${line.number} of ${line.owner.name}`
    : "Explanation";
  const list = element("dl");
  for (const { topic, text, tone } of line?.entries ?? []) {
    const parts = text.split("`").map((part, i) => (i % 2 ? element("code", "", part) : part));
    list.append(element("dt", tone, topic), element("dd", "", ...parts));
  }
  const excuse = line
    ? "There is nothing to report on this line."
    : "Pick a line on either side to see what came of it. In the margin of the source, " +
      "+ marks an optimisation and ! a cost that remains.";
  byId("notes").replaceChildren(list.children.length ? list : element("p", "", excuse));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function isDark() {
  const { theme } = document.documentElement.dataset;
  return theme ? theme === "dark" : prefersDark.matches;
}

function markTheme() {
  byId("theme").ariaPressed = String(isDark());
}

/** What each button does. Its key is in its `aria-keyshortcuts`. */
const ACTIONS = {
  next: () => goTo(matches().find((index) => index > listing.cursor) ?? matches()[0]),
  previous: () => goTo(matches().findLast((index) => index < listing.cursor) ?? matches().at(-1)),
  only() {
    state.only = !state.only;
    light();
    goToBestMatch();
  },
  diff() {
    state.diff = !state.diff;
    showStage(state.stage);
  },
  theme() {
    document.documentElement.dataset.theme = isDark() ? "light" : "dark";
    markTheme();
  },
  help: () => byId("keys").showModal(),
  close: () => byId("keys").close(),
};

const KEYS = new Map(
  Object.entries({
    "[": () => showStage(state.stage - 1),
    "]": () => showStage(state.stage + 1),
    Escape() {
      source.moveCursor(-1);
      pick([]);
    },
  }),
);

for (const [id, action] of Object.entries(ACTIONS)) {
  const button = byId(id);
  const act = () => button.ariaDisabled === "true" || action();
  button.addEventListener("click", act);
  if (button.ariaKeyShortcuts) KEYS.set(button.ariaKeyShortcuts, act);
}

document.addEventListener("keydown", (event) => {
  // On some keyboards a bracket takes AltGr, which counts as both Ctrl and Alt, or Option.
  const isBracket = event.altKey && "[]".includes(event.key);
  const isChord = event.metaKey || ((event.ctrlKey || event.altKey) && !isBracket);
  if (isChord || byId("keys").open || !KEYS.has(event.key)) return;
  event.preventDefault();
  KEYS.get(event.key)();
});
prefersDark.addEventListener("change", markTheme);

markTheme();
showSource();
showTabs();
showNotes();
showStage(state.stage);
