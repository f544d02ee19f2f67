"use strict";
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const saved = JSON.parse(byId("data").textContent);
const statuses = new Map(saved.genes);

// The data is in the order of the elements that show it.
const withElements = (edges, elements) =>
  edges.map(([from, to, sign, score], n) => ({ from, to, sign, score, element: elements[n] }));
const listed = withElements(saved.listed, all("#edge-table tbody tr"));
const drawn = withElements(saved.drawn, all("#edges > :not(defs)"));
const known = [...listed, ...withElements(saved.others, [])];
const boxes = all("#boxes > :not(defs)");
const search = byId("search");
const cutoff = byId("cutoff");
const passes = (edge) => edge.score > cutoff.valueAsNumber;

// Names only ever reach the page as text nodes.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function matches(typed) {
  if (statuses.has(typed)) return [typed];
  const wanted = typed.trim().toLowerCase();
  const found = [...statuses.keys()].filter((gene) => wanted && gene.toLowerCase().includes(wanted));
  const exact = found.filter((gene) => gene.toLowerCase() === wanted);
  return exact.length ? exact : found;
}

function choose(gene) {
  search.value = gene;
  update();
}

function button(gene, label = gene, className = "") {
  return Object.assign(element("button", label), { className, onclick: () => choose(gene) });
}

function partners(title, edges, end) {
  const buttons = (some) =>
    some.map((edge) => {
      const [mark, verb] = edge.sign === "+" ? ["→", "activates"] : ["⊣", "inhibits"];
      const label = end === "from" ? `${edge.from} ${mark}` : `${mark} ${edge.to}`;
      return button(edge[end], `${label} (${edge.score.toFixed(2)})`, verb);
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
    return [element("p", `${genes.length} genes match: `, ...genes.slice(0, 40).map((g) => button(g)))];
  }
  const [gene] = genes;
  const inDrawing = saved.nodes.includes(gene) || drawn.some((edge) => edge.from === gene);
  const remarks = [statuses.get(gene), inDrawing ? "" : "not in the drawing"];
  return [
    element("p", element("b", gene), ...remarks.filter(Boolean).map((remark) => ` · ${remark}`)),
    partners("Regulators: ", known.filter((edge) => edge.to === gene), "from"),
    partners("Targets: ", known.filter((edge) => edge.from === gene), "to"),
  ];
}

function highlight(genes) {
  const near = new Set(genes);
  for (const edge of drawn) {
    const touches = genes.includes(edge.from) || genes.includes(edge.to);
    if (passes(edge) && touches) near.add(edge.from).add(edge.to);
    edge.element.classList.toggle("off", !passes(edge));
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
  byId("card").hidden = !searching;
  byId("card").replaceChildren(...describe(genes));
  highlight(genes);
}

saved.nodes.forEach((gene, n) => {
  const tooltip = document.createElementNS(boxes[n].namespaceURI, "title");
  tooltip.textContent = gene;
  boxes[n].append(tooltip);
  boxes[n].onmouseenter = () => search.value || highlight([gene]);
  boxes[n].onmouseleave = () => search.value || highlight([]);
});
byId("drawing").onclick = (event) => {
  const gene = saved.nodes[boxes.indexOf(event.target)] ?? "";
  choose(gene === search.value ? "" : gene);
};
byId("names").append(...[...statuses.keys()].map((gene) => new Option(gene, gene)));
for (const figure of all("figure.tall").filter((each) => each.scrollHeight > 900)) {
  const more = Object.assign(element("button", "Show all"), { className: "more" });
  more.onclick = () => {
    figure.classList.remove("folded");
    more.remove();
  };
  figure.classList.add("folded");
  figure.after(more);
}
search.oninput = cutoff.oninput = update;
document.querySelector(".controls").hidden = false;
update();
