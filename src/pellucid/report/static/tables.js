// Let each of the report's tables be sorted, searched and downloaded.

function sortKey(cell) {
  const text = cell?.textContent.trim() ?? "";
  const number = parseFloat(text.replace(/[,<% ]/g, ""));
  return Number.isNaN(number) || !(cell.classList.contains("number") || /^\d+$/.test(text)) ? text : number;
}

function sortBy(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const each of table.rows[0].cells) each.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...table.rows].slice(1).map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
  keyed.sort(([first], [second]) => {
    // A dash for a missing number goes last either way.
    if (typeof first !== typeof second) return typeof first === "number" ? -1 : 1;
    return sign * (typeof first === "number" ? first - second : first.localeCompare(second, "en", { numeric: true }));
  });
  table.tBodies[0].append(...keyed.map(([, row]) => row));
}

function equip(table) {
  for (const heading of table.rows[0].cells) {
    const button = element("button", { className: "sort", title: "Sort", onclick: () => sortBy(table, heading) }, ...heading.childNodes);
    heading.append(button);
  }
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search the table" });
  search.oninput = () => {
    for (const row of [...table.rows].slice(1)) row.hidden = !row.textContent.toLowerCase().includes(search.value.toLowerCase());
  };
  const texts = (row) => [...row.cells].map((cell) => cell.textContent.replaceAll("\u00ad", ""));
  const save = () => saveTable(table.dataset.name, [...table.rows].filter((row) => !row.hidden).map(texts));
  table.parentElement.before(element("div", { className: "tools" }, search, element("button", { onclick: save }, "Download")));
}

document.querySelectorAll("table[data-name]").forEach(equip);
