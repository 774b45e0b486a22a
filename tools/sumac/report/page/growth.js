
// A line for each of the worst groups that grew, across the snapshots.

const LINE_COLOURS = ['#d1392f', '#3a6ea5', '#d99114', '#3d9467', '#8b5fbf', '#8a8378'];
const gains = group => group.history.map(bytes => bytes - group.history[0]);
const risers = report.groups.filter(group => gains(group)[cycles] > 0).slice(0, LINE_COLOURS.length);

// A step of the axis that is a round number of bytes, KB or MB, and of which four reach `span`.
function roundStep(span) {
  for (let unit = 1; ; unit *= 1024)
    for (const step of [1, 2, 5, 10, 20, 50, 100, 200, 512])
      if (4 * step * unit >= span) return step * unit;
}

function drawGrowth() {
  const width = byId('growth-chart').clientWidth, height = 160, left = 64, right = width - 10;
  const values = risers.flatMap(gains), least = Math.min(...values), most = Math.max(...values);
  const step = roundStep(most - least);
  const low = least / step, high = Math.ceil(most / step);
  const x = snapshot => left + (right - left) * snapshot / cycles;
  const y = bytes => 12 + (height - 34) * (high - bytes / step) / (high - low);
  const marks = [];
  for (let tick = Math.ceil(low); tick <= high; tick++) {
    const at = y(tick * step);
    marks.push(svg('line', {x1: left, x2: right, y1: at, y2: at}),
      svg('text', {x: left - 8, y: at + 4, 'text-anchor': 'end'}, size(tick * step).replace('.0', '')));
  }
  for (let snapshot = 0; snapshot <= cycles; snapshot += Math.ceil(cycles / 12))
    marks.push(svg('text', {x: x(snapshot), y: height - 4, 'text-anchor': 'middle'}, snapshot + 1));
  const lines = risers.map((group, index) => svg('g', {fill: LINE_COLOURS[index]},
    svg('polyline', {
      fill: 'none', stroke: LINE_COLOURS[index], 'stroke-width': 2,
      points: gains(group).map((bytes, snapshot) => `${x(snapshot)},${y(bytes)}`).join(' '),
    }),
    gains(group).map((bytes, snapshot) => svg('circle', {cx: x(snapshot), cy: y(bytes), r: 3},
      svg('title', {}, `${place(group)}: ${change(bytes)}`)))));
  byId('growth-chart').replaceChildren(svg('svg', {width: '100%', height}, marks, lines.reverse()));
}

byId('growth').hidden = !risers.length;
byId('growth-legend').append(...risers.map((group, index) => html('li', {},
  html('button', {click: () => revealGroup(group), title: group.function ?? ''},
    swatch(LINE_COLOURS[index]), html('span', {class: 'code cut'}, `${group.rank}. ${place(group)}`),
    html('span', {class: 'quiet'}, change(gains(group)[cycles]))))));
if (risers.length) {
  drawGrowth();
  window.addEventListener('resize', drawGrowth);
}
