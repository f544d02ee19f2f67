const saved = JSON.parse(byId("data").textContent);
const statuses = new Map(saved.genes);

// The data is in the order of the elements that show it.
const withElements = (edges, elements) =>
  edges.map(([from, to, sign, score, remark, gain], n) => ({ from, to, sign, score, remark, gain, element: elements[n] }));
const listed = withElements(saved.listed, all("#edge-table tbody tr"));
const drawn = withElements(saved.drawn, all("#edges > :not(defs)"));
const known = [...listed, ...withElements(saved.others, [])];
const boxes = all("#boxes > :not(defs)");
const courses = new Map(saved.courses);
const inArm = new Map((saved.inArm ?? []).map(([regulator, genes]) => [regulator, new Map(genes)]));
const moved = saved.moved && new Map(saved.moved);
const verbs = { "+": "activates", "-": "inhibits" };
let chosenEdge = null;
const search = byId("search");
const cutoff = byId("cutoff");
const passes = (edge) => edge.score > cutoff.valueAsNumber;

function matches(typed) {
  if (statuses.has(typed)) return [typed];
  const wanted = typed.trim().toLowerCase();
  const found = [...statuses.keys()].filter((gene) => wanted && gene.toLowerCase().includes(wanted));
  const exact = found.filter((gene) => gene.toLowerCase() === wanted);
  return exact.length ? exact : found;
}

function choose(gene) {
  search.value = gene;
  chosenEdge = null;
  update();
}

function chooseEdge({ from, to }) {
  chosenEdge = known.find((edge) => edge.from === from && edge.to === to);
  update();
}

const button = (text, onclick, className = "") => Object.assign(element("button", text), { className, onclick });
const geneButton = (gene) => button(gene, () => choose(gene));

function charts(genes, arm) {
  const series = (gene) => [...courses.get(gene), ...(arm?.has(gene) ? [arm.get(gene)] : [])];
  const shown = [...new Set(genes)].filter((gene) => courses.has(gene));
  if (!shown.length) return element("div");
  const key = swatches(series(shown.at(-1)).map((each) => each.label), saved.colours);
  const drawings = shown.map((gene) => courseChart(gene, series(gene), saved.times, saved.across, saved.colours));
  return element("div", ...drawings, element("p", ...(key.length > 1 ? [...key, element("br")] : []), element("span", "Dots: mean expression. Line: the best network.")));
}

function armsThatMove(gene) {
  if (!moved || !courses.has(gene)) return [];
  return [element("p", `Arms that move ${gene} most: ${moved.get(gene)?.join(", ") ?? "none clearly"}.`)];
}

function partners(title, edges, end) {
  const buttons = (some) =>
    some.map((edge) => {
      const mark = edge.sign === "+" ? "→" : "⊣";
      const text = end === "from" ? `${edge.from} ${mark}` : `${mark} ${edge.to}`;
      return button(`${text} (${edge.score.toFixed(2)})`, () => chooseEdge(edge), verbs[edge.sign]);
    });
  const strong = edges.filter(passes);
  const weak = edges.filter((edge) => !passes(edge)).slice(0, 3);
  const line = element("p", title, ...(strong.length ? buttons(strong) : ["none above the cut-off."]));
  if (weak.length) line.append(element("span", " Next best: ", ...buttons(weak)));
  return line;
}

function describe(genes) {
  if (!genes.length) return [element("p", "No gene has this name.")];
  if (genes.length > 1) {
    return [element("p", `${genes.length} genes match: `, ...genes.slice(0, 40).map(geneButton))];
  }
  const [gene] = genes;
  const inDrawing = saved.nodes.includes(gene) || drawn.some((edge) => edge.from === gene);
  const remarks = [statuses.get(gene), inDrawing ? "" : "not in the drawing"];
  const text = element(
    "div",
    element("p", element("b", gene), ...remarks.filter(Boolean).map((remark) => ` · ${remark}`)),
    partners("Regulators: ", known.filter((edge) => edge.to === gene), "from"),
    partners("Targets: ", known.filter((edge) => edge.from === gene), "to"),
    ...armsThatMove(gene),
  );
  return [charts([gene]), text];
}

function evidence(edge) {
  const { from, to, score, remark, gain } = edge;
  const lines = [
    remark && `${remark[0].toUpperCase()}${remark.slice(1)}.`,
    Math.abs(gain) >= 0.05 && `Your list of prior edges ${gain > 0 ? "adds" : "takes away"} ${Math.abs(gain).toFixed(2)} of this score.`,
  ];
  const text = element(
    "div",
    element("p", element("b", `${from} ${verbs[edge.sign]} ${to}`), ` · score ${score.toFixed(2)}`),
    ...lines.filter(Boolean).map((line) => element("p", line)),
    partners(`Rival or further regulators of ${to}: `, known.filter((other) => other.to === to && other !== edge), "from"),
    ...armsThatMove(to),
  );
  return [charts([from, to], inArm.get(from)), text];
}

function highlight(genes) {
  const near = new Set(genes);
  for (const edge of drawn) {
    const touches = chosenEdge
      ? edge.from === chosenEdge.from && edge.to === chosenEdge.to
      : genes.includes(edge.from) || genes.includes(edge.to);
    if (passes(edge) && touches) near.add(edge.from).add(edge.to);
    for (const part of [edge.element, edge.target]) part.classList.toggle("off", !passes(edge));
    edge.element.classList.toggle("faded", genes.length > 0 && !touches);
  }
  saved.nodes.forEach((gene, n) => {
    boxes[n].classList.toggle("chosen", genes.includes(gene));
    for (const part of [boxes[n], byId(`name-${n}`)]) {
      part.classList.toggle("faded", genes.length > 0 && !near.has(gene));
    }
  });
}

function update() {
  const genes = matches(search.value);
  const searching = search.value.trim() !== "";
  const passing = listed.filter(passes);
  const shown = new Set(
    passing.filter((edge) => !searching || genes.includes(edge.from) || genes.includes(edge.to)),
  );
  for (const edge of listed) edge.element.hidden = !shown.has(edge);
  if (listed.length) byId("no-rows").hidden = shown.size > 0;
  const visible = drawn.filter(passes).length;
  byId("tally").textContent =
    `${passing.length} ${passing.length === 1 ? "edge" : "edges"}` +
    (visible < passing.length ? `, ${visible} of them drawn` : "");
  byId("cutoff-value").value = cutoff.valueAsNumber.toFixed(2);
  const close = Object.assign(button("Close", () => choose("")), { id: "close" });
  byId("card").hidden = !searching && !chosenEdge;
  byId("card").replaceChildren(...(chosenEdge ? evidence(chosenEdge) : describe(genes)), close);
  for (const edge of listed) edge.element.classList.toggle("chosen", edge === chosenEdge);
  highlight(chosenEdge ? [chosenEdge.from, chosenEdge.to] : genes);
}

saved.nodes.forEach((gene, n) => {
  boxes[n].append(shape("title", {}, gene));
  boxes[n].onmouseenter = () => search.value || chosenEdge || highlight([gene]);
  boxes[n].onmouseleave = () => search.value || chosenEdge || highlight([]);
});

// A line is too thin to hit, so each has a wide invisible twin. The best lie on top.
for (const edge of [...drawn].reverse()) {
  edge.target = shape("path", { d: edge.element.getAttribute("d"), class: "target" });
  edge.target.append(shape("title", {}, `${edge.from} ${verbs[edge.sign]} ${edge.to}`));
  byId("edges").append(edge.target);
}
byId("drawing").onclick = (event) => {
  const edge = drawn.find(({ target }) => target === event.target);
  const gene = saved.nodes[boxes.indexOf(event.target)] ?? "";
  if (edge) chooseEdge(edge);
  else choose(gene === search.value ? "" : gene);
};
for (const edge of listed) {
  edge.element.onclick = () => chooseEdge(edge);
  edge.element.onkeydown = ({ key }) => key === "Enter" && chooseEdge(edge);
}
const geneRows = all("#gene-table tbody tr");
for (const row of geneRows) row.onclick = () => choose(row.cells[0].textContent);
for (const chip of all(".chips button")) {
  chip.onclick = () => {
    const only = chip.ariaPressed !== "true";
    for (const other of all(".chips button")) other.ariaPressed = String(only && other === chip);
    for (const row of geneRows) row.hidden = only && statuses.get(row.cells[0].textContent) !== chip.value;
  };
}
byId("names").append(...[...statuses.keys()].map((gene) => new Option(gene, gene)));
search.oninput = () => choose(search.value);
cutoff.oninput = update;
document.querySelector(".controls").hidden = false;
update();
