"use strict";
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

// Names only ever reach the page as text nodes.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const brief = (number) => String(Number(number.toPrecision(3)));
const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);

function extent(numbers) {
  const known = numbers.filter((number) => number !== null);
  return [Math.min(...known), Math.max(...known)];
}

function scale([low, high], from, to) {
  return (value) => (high > low ? from + ((value - low) / (high - low)) * (to - from) : (from + to) / 2);
}

function swatches(names, colours) {
  return names.map((name, n) => {
    const mark = element("span", "● ");
    mark.style.color = colours[n % colours.length];
    return element("span", mark, `${name}  `);
  });
}

// One gene over time: dots with 95% bars for the cells, and a line for the best network.
function courseChart(gene, series, times, across, colours) {
  const reach = (each, side) => each.observed.map((mean, n) => mean && mean + side * 2 * (each.error?.[n] ?? 0));
  const [low, high] = extent([0, ...series.flatMap((each) => [...reach(each, 1), ...(each.fitted ?? [])])]);
  const x = scale(extent(times), 52, 280);
  const y = scale([low, high || 1], 108, 22);
  const every = Math.ceil(times.length / 6);
  const marks = [
    shape("text", { x: 44, y: 12, class: "name" }, gene),
    shape("path", { d: "M44 18V112H288", class: "axis" }),
    ...[low, high].map((value) => label(40, y(value) + 3, "end", brief(value))),
    ...times.filter((_, n) => across && n % every === 0).map((time) => label(x(time), 124, "middle", brief(time))),
    label(166, 137, "middle", across),
  ];
  series.forEach((each, number) => {
    const colour = colours[number % colours.length];
    const fitted = times.flatMap((time, n) => (each.fitted?.[n] == null ? [] : [[x(time), y(each.fitted[n])]]));
    const line = fitted.length === 1 ? [-20, 20].map((dx) => [fitted[0][0] + dx, fitted[0][1]]) : fitted;
    marks.push(shape("polyline", { points: line.join(" "), stroke: colour, fill: "none", "stroke-width": 1.5 }));
    each.observed.forEach((mean, n) => {
      if (mean === null) return;
      const cx = x(times[n]) + (each.error ? 4 * number : 0);
      const [bottom, top] = [-2, 2].map((side) => y(Math.max(mean + side * (each.error?.[n] ?? 0), low)));
      marks.push(
        shape("path", { d: `M${cx} ${bottom}V${top}`, stroke: colour }),
        shape("circle", { cx, cy: y(mean), r: each.error ? 2.6 : 1.5, fill: colour }),
      );
    });
  });
  return shape("svg", { class: "chart", viewBox: "0 0 300 142", width: 300, role: "img" }, ...marks);
}

for (const figure of all("figure.tall").filter((each) => each.scrollHeight > 900)) {
  const more = Object.assign(element("button", "Show all"), { className: "more" });
  more.onclick = () => {
    figure.classList.remove("folded");
    more.remove();
  };
  figure.classList.add("folded");
  figure.after(more);
}
