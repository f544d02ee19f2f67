// A snapshot's cells coloured by an annotation: on the diffusion map, and along pseudotime.
{
  const { columns, map, pseudotime, colours } = JSON.parse(byId("annotated").textContent);
  const chooser = byId("annotation");

  function scatter(xs, ys, fills, left, captions) {
    const x = scale(extent(xs), left, left + 360);
    const y = scale(extent(ys), 292, 12);
    const dots = xs.flatMap((_, n) =>
      ys[n] === null ? [] : [shape("circle", { cx: x(xs[n]), cy: y(ys[n]), r: 2.4, fill: fills[n] })],
    );
    const axes = shape("path", { d: `M${left - 8} 4V300H${left + 368}`, class: "axis" });
    const size = { class: "chart", viewBox: `0 0 ${left + 380} 330`, width: left + 380, role: "img" };
    return shape("svg", size, axes, ...dots, ...captions(x, y));
  }

  function colourCells() {
    const { labels, values } = columns[chooser.selectedIndex];
    const ends = extent(values);
    const lightness = scale(ends, 80, 18);
    const shade = (value) => (value === null ? "#d9dee3" : `hsl(202 80% ${lightness(value)}%)`);
    const fills = values.map((value) => (labels ? colours[value % colours.length] : shade(value)));
    // The golden ratio spreads each label's cells evenly over its band.
    const heights = labels ? values.map((code, n) => -code + 0.6 * (((n * 0.618) % 1) - 0.5)) : values;
    const ticks = labels ? labels.map((name, code) => [-code, name]) : ends.map((end) => [end, brief(end)]);
    const order = scatter(pseudotime, heights, fills, 150, (x, y) => [
      ...ticks.map(([height, name]) => label(138, y(height) + 3, "end", name.slice(0, 24))),
      ...extent(pseudotime).map((time) => label(x(time), 313, "middle", brief(Number(time.toFixed(2))))),
      label(330, 322, "middle", "pseudotime"),
    ]);
    const maps = map ? [scatter(...map, fills, 12, () => [label(190, 322, "middle", "diffusion map")])] : [];
    const key = labels ? swatches(labels, colours) : swatches(ends.map(brief), ends.map(shade));
    byId("coloured").replaceChildren(element("p", ...key), ...maps, order);
  }

  chooser.append(...columns.map(({ name }) => new Option(name)));
  chooser.onchange = colourCells;
  colourCells();
}
