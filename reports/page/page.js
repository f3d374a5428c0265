"use strict";

const PAGE_ROWS = 100;

function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  const alphabet = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => {
    const numeric = heading.classList.contains("number");
    const value = (row) => row.cells[column].dataset.value ?? row.cells[column].textContent;
    heading.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const rows = [...table.tBodies[0].rows].sort((one, other) => {
        const [a, b] = [value(one), value(other)];
        // What was not measured stays last, in either direction.
        if (a === "" || b === "") return (a === "") - (b === "");
        return sign * (numeric ? a - b : alphabet.compare(a, b));
      });
      table.tBodies[0].append(...rows);
    });
  });
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function startBrowser(data) {
  const form = document.getElementById("filters");
  const filters = form.elements;
  const body = document.querySelector("#browser tbody");
  const more = document.getElementById("more");
  let matching = [];

  const choices = { cause: data.causes, label: data.labels, config: data.configs };
  for (const [filter, names] of Object.entries(choices)) {
    names.forEach((name, number) => filters[filter].add(new Option(name, number)));
  }

  function matches(row) {
    const allows = (filter, number) => ["", String(number)].includes(filters[filter].value);
    const wrong = data.predicted[row].map((label) => label !== data.label[row]);
    const wrongHere = wrong.some((isWrong, config) => isWrong && allows("config", config));
    const ofKind = {
      any: wrongHere,
      shared: wrong.every(Boolean),
      suspect: data.suspect[row],
      disagreeing: data.disagreeing[row].some((config) => allows("config", config)),
    }[filters.kind.value];
    return (
      ofKind &&
      allows("cause", data.cause[row]) &&
      allows("label", data.label[row]) &&
      data.text[row].toLowerCase().includes(filters.search.value.toLowerCase())
    );
  }

  function predictionsCell(row) {
    const cell = element("td", "");
    for (const label of new Set(data.predicted[row])) {
      const all = data.configs.filter((_, config) => data.predicted[row][config] === label);
      const picked = all.filter((name) => name === data.configs[filters.config.value]);
      const names = all.length <= 4 ? all.join(", ") : `${all.length} configs`;
      const line = element("div", data.labels[label], label === data.label[row] ? "" : "wrong");
      const among = all.length > 4 && picked.length ? `, with ${picked[0]}` : "";
      line.append(element("span", ` ${names}${among}`, "caption"));
      line.title = all.join(", ");
      cell.append(line);
    }
    return cell;
  }

  function showMore() {
    for (const row of matching.slice(body.rows.length, body.rows.length + PAGE_ROWS)) {
      const text = Object.assign(element("td", data.text[row], "text"), { dir: "auto" });
      const label = element("td", data.labels[data.label[row]]);
      if (data.suspect[row]) label.append(element("div", "likely label error", "caption"));
      const cause = element("td", data.causes[data.cause[row]]);
      const id = element("td", data.id[row], "number");
      body.insertRow().append(id, text, label, predictionsCell(row), cause);
    }
    more.hidden = body.rows.length === matching.length;
  }

  function filter() {
    matching = [...data.id.keys()].filter(matches);
    const [found, all] = [matching.length, data.id.length].map((n) => n.toLocaleString("en"));
    document.getElementById("matches").textContent = `${found} of ${all} rows match.`;
    body.replaceChildren();
    showMore();
  }

  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", showMore);
  filter();
}

document.querySelectorAll("table.sortable").forEach(makeSortable);
const embedded = document.getElementById("browser-data");
if (embedded) startBrowser(JSON.parse(embedded.textContent));
