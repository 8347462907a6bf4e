const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const plain = (element) => element.textContent.replace(/\s+/g, " ").trim();

function tools(before, actions) {
  const bar = Object.assign(document.createElement("div"), { className: "tools" });
  for (const [textContent, onclick] of Object.entries(actions))
    bar.append(Object.assign(document.createElement("button"), { textContent, onclick }));
  before.before(bar);
}

function save(name, blob) {
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name }).click();
}

function csvCell(cell) {
  const text = plain(cell).replace(/^−(?=[\d.]+$)/, "-").replace(/^–$/, "");
  // A spreadsheet would run a name such as =1+1.
  const safe = /^'*[=@+-]/.test(text) && !/^-[\d.]+$/.test(text) ? `'${text}` : text;
  return /[",]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

for (const table of all("table[data-name]")) {
  const csv = () => [...table.rows].map((row) => [...row.cells].map(csvCell).join(",") + "\r\n").join("");
  tools(table.closest(".scrolled") ?? table, {
    "Save CSV": () => save(`${table.dataset.name}.csv`, new Blob(["\ufeff", csv()], { type: "text/csv" })),
  });
}

for (const figure of all("figure[data-name]")) {
  const drawing = figure.querySelector("svg");
  const svg = () => new Blob([new XMLSerializer().serializeToString(drawing)], { type: "image/svg+xml" });
  async function png() {
    const image = Object.assign(new Image(), { src: URL.createObjectURL(svg()) });
    await image.decode();
    const scale = Math.min(300 / 96, 16000 / Math.max(image.width, image.height)); // 300 dpi, if a canvas can hold it
    const canvas = new OffscreenCanvas(image.width * scale, image.height * scale);
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return canvas.convertToBlob();
  }
  tools(drawing, {
    "Save SVG": () => save(`${figure.dataset.name}.svg`, svg()),
    "Save PNG": async () => save(`${figure.dataset.name}.png`, await png()),
  });
}

const citable = document.getElementById("citable");
tools(citable, {
  Copy() {
    getSelection().selectAllChildren(citable);
    document.execCommand("copy"); // the newer interface is not given to a page that is opened from a file everywhere
  },
});

const sets = document.getElementById("sets");
if (sets) {
  const [concept, query, status] = ["concept", "query", "status"].map((id) => document.getElementById(id));
  const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replace(/[’‘ʼ]/g, "'").toLowerCase();
  let rows;
  concept.oninput = query.oninput = () => {
    rows ??= [...sets.tBodies[0].rows].map((row) => {
      const words = all("span", row).map((span) => [span, folded(`${row.cells[0].textContent} ${span.textContent}`)]);
      return [row, words];
    });
    const terms = folded(query.value).split(/\s+/).filter(Boolean);
    let found = 0;
    for (const [row, words] of rows) {
      const fits = ([, text]) => terms.every((term) => text.includes(term));
      const chosen = (!concept.value || row.cells[0].textContent === concept.value) && words.some(fits);
      row.hidden = !chosen || ++found > sets.dataset.most;
      const byConcept = terms.every((term) => folded(row.cells[0].textContent).includes(term));
      if (!row.hidden) for (const word of words) word[0].classList.toggle("hit", !byConcept && fits(word));
    }
    status.textContent = found > sets.dataset.most ? `The first ${sets.dataset.most} of ${found.toLocaleString("en")} sets` : `${found} sets`;
  };
}
