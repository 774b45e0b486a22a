// The growth of all groups across the snapshots, and of those that grew most.

const gains = history => history.map(bytes => bytes - history[0]);
const risers = entriesOf('heap', wholeEntries).filter(({group, growth}) => !group.folded_into && growth > 0)
  .sort((a, b) => b.growth - a.growth).slice(0, SERIES_COLOURS.length)
  .map(({group, history, cycleError}) => ({group, cycleError, gains: gains(history)}));
const totalGains = gains(report.snapshots.map(snapshot => snapshot.bytes));
const curves = [
  ...risers.map(({group, cycleError, gains}, index) => ({
    group, cycleError, name: `${group.rank}. ${siteName(group)}`, colour: SERIES_COLOURS[index], gains,
  })),
  {
    name: 'All other groups', colour: 'var(--quiet)', dashes: '2 3',
    gains: totalGains.map((bytes, at) => risers.reduce((rest, leak) => rest - leak.gains[at], bytes)),
  },
  {name: 'Total', colour: 'var(--ink)', dashes: '7 4', gains: totalGains},
];

function drawGrowth() {
  const height = 170, box = {left: 64, right: byId('growth-chart').clientWidth - 10, top: 12, bottom: height - 22};
  const values = curves.flatMap(curve => curve.gains);
  const {y, marks} = byteAxis(Math.min(...values), Math.max(...values), box);
  const x = snapshot => box.left + (box.right - box.left) * snapshot / cycles;
  for (let snapshot = 0; snapshot <= cycles; snapshot += Math.ceil(cycles / 12))
    marks.push(svg('text', {x: x(snapshot), y: height - 4, 'text-anchor': 'middle'}, snapshot + 1));
  const lines = curves.map(({name, colour, dashes, gains}) => svg('g', {style: `fill:${colour}`},
    svg('polyline', {
      style: `fill:none;stroke:${colour}`, 'stroke-width': 2, 'stroke-dasharray': dashes ?? 'none',
      points: gains.map((bytes, snapshot) => `${x(snapshot)},${y(bytes)}`).join(' '),
    }),
    gains.map((bytes, snapshot) => svg('circle', {cx: x(snapshot), cy: y(bytes), r: 3},
      svg('title', {}, `${name}: ${change(bytes)}`)))));
  byId('growth-chart').replaceChildren(svg('svg', {width: '100%', height}, marks, lines.reverse()));
}

byId('growth').hidden = !cycles;
byId('growth-legend').append(...curves.map(({group, cycleError = wholeHeap.cycleError, name, colour, gains}) => html('li', {},
  html(group ? 'button' : 'div', group ? {click: () => revealGroup(group), title: place(group)} : {},
    swatch(colour), html('span', {class: 'code cut'}, name),
    html('span', {class: 'quiet'}, measured(change, gains[cycles], cycles * cycleError))))));
if (cycles) {
  drawGrowth();
  new ResizeObserver(drawGrowth).observe(byId('growth-chart'));
}

