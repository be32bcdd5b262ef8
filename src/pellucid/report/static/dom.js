// Small helpers for the page. Text always enters the page as text, never as markup.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function labelled(text, control) {
  return element("label", {}, element("span", {}, text), control);
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function rounded(number) {
  return Math.abs(number) >= 1000 ? Math.round(number).toLocaleString("en") : String(Number(number.toPrecision(3)));
}

async function inflate(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

function saveTable(name, rows) {
  const cell = (value) => {
    const text = String(value).replace(/\s+/g, " ").trim();
    // A spreadsheet would run a cell that starts like a formula.
    const safe = /^[=+\-@]/.test(text) && !Number.isFinite(Number(text)) ? `'${text}` : text;
    return safe.includes('"') ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  const lines = rows.map((row) => row.map(cell).join("\t") + "\n");
  const href = URL.createObjectURL(new Blob(lines, { type: "text/tab-separated-values" }));
  element("a", { href, download: `${name}.tsv` }).click();
}

// Blue for low and red for high, over standard deviations from -2 to 2.
function heat(score) {
  const end = score < 0 ? [33, 102, 172] : [178, 24, 43];
  const strength = Math.min(1, Math.abs(score) / 2);
  return `rgb(${end.map((level) => Math.round(247 + (level - 247) * strength))})`;
}

// Features with their signed shares, beside heatmaps: each a title, and scores by feature and column.
function featureTable({ names, shares, unit = "%", heatmaps, onPick }) {
  const longest = Math.max(...shares.map(Math.abs), 1e-12);
  const heading = element("tr", {}, element("th", {}, "Feature"), element("th", {}, unit === "%" ? "Share" : "Move"));
  heading.append(...heatmaps.map(({ title }) => element("th", { className: "heat", title }, title)));
  const lines = names.map((name, at) => {
    const direction = shares[at] < 0 ? "down" : "up";
    const size = Math.abs(shares[at]);
    const bar = element("span", { className: `bar ${direction}` });
    bar.style.width = `${(2.2 * size) / longest}rem`;
    const text = ` ${direction === "up" ? "↑" : "↓"}${unit === "%" ? `${(100 * size).toFixed(1)}%` : size.toFixed(2)}`;
    const button = element("button", { className: "link", title: name, onclick: () => onPick(name) }, name);
    const line = element("tr", {}, element("th", {}, button), element("td", {}, bar, text));
    for (const { scores } of heatmaps) {
      const own = scores[at];
      const stops = own.map((score, n) => `${heat(score)} ${(100 * n) / own.length}% ${(100 * (n + 1)) / own.length}%`);
      const mean = own.reduce((sum, score) => sum + score, 0) / own.length;
      const cell = element("td", { className: "heat", title: `${mean.toFixed(1)} standard deviations` });
      cell.style.background = `linear-gradient(to right, ${stops})`;
      line.append(cell);
    }
    return line;
  });
  const key = element("p", { className: "quiet" }, "Red is above the feature's mean, and blue below. Click a name to colour the map by it.");
  return element("div", { className: "scroll" }, element("table", { className: "features" }, heading, ...lines), key);
}
