// The growth of all groups across the snapshots, and of those that grew most.

const gains = history => history.map(bytes => bytes - history[0]);
const leaks = new Map(); // by the rank of the group that the others are folded into
for (const group of report.groups.filter(group => group.memory === 'heap')) {
  const rank = group.folded_into ?? group.rank, leak = leaks.get(rank) ?? {group, gains: group.history.map(() => 0)};
  gains(group.history).forEach((bytes, at) => leak.gains[at] += bytes);
  leaks.set(rank, leak);
}
const risers = [...leaks.values()].filter(leak => leak.gains[cycles] > 0)
  .sort((a, b) => b.gains[cycles] - a.gains[cycles]).slice(0, SERIES_COLOURS.length);
const totalGains = gains(report.snapshots.map(snapshot => snapshot.bytes));
const curves = [
  ...risers.map(({group, gains}, index) => ({
    group, name: `${group.rank}. ${siteName(group)}`, colour: SERIES_COLOURS[index], gains,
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
byId('growth-legend').append(...curves.map(({group, name, colour, gains}) => html('li', {},
  html(group ? 'button' : 'div', group ? {click: () => revealGroup(group), title: place(group)} : {},
    swatch(colour), html('span', {class: 'code cut'}, name),
    html('span', {class: 'quiet'}, change(gains[cycles]))))));
if (cycles) {
  drawGrowth();
  window.addEventListener('resize', drawGrowth);
}

