// The timeline's chart. Dragging over it lists the sites that changed in that time.

function setUpTimeline(view) {
  const {points, sites, flags} = view, start = points[0].seconds, end = points.at(-1).seconds;
  const height = 260, rateHeight = 44, box = {left: 64, top: 18, bottom: height - rateHeight - 34};
  const largest = sites.slice(0, SERIES_COLOURS.length);
  largest.forEach((site, index) => { site.colour = SERIES_COLOURS[index]; });
  const series = [
    {name: 'RSS', colour: 'var(--ink)', values: points.map(point => point.resident_bytes || NaN)},
    {name: 'RSS outside the heap', colour: 'var(--quiet)', dashes: '3 3', values: points.map(point => point.outside_bytes || NaN)},
    {name: 'GPU objects', colour: 'var(--ink)', dashes: '9 3 2 3', values: points.map(point => point.gpu_bytes)},
    ...largest.map(site => ({name: siteName(site), colour: site.colour, values: followed(site)})),
    ...view.tags.slice(0, 3).map((tag, index) => ({name: `tag ${tag.tag}`, colour: SERIES_COLOURS.at(-1 - index), dashes: '7 3', values: followed(tag)})),
  ].filter(({values}) => values.some(Boolean));
  const chart = html('div', {id: 'timeline-chart', tabindex: 0, 'aria-label': 'Memory over time'});
  const status = html('span', {id: 'timeline-status', class: 'quiet'});
  const clear = html('button', {click: () => choose(null)}, 'Whole session');
  let range = null, anchor = null, band;

  function followed({changes}) {
    const steps = new Map(changes);
    let bytes = 0;
    return points.map((point, index) => Math.max(0, bytes += steps.get(index) ?? 0));
  }

  const x = seconds => box.left + (box.right - box.left) * (seconds - start) / (end - start || 1);
  const timeAt = event => start + (end - start) *
    Math.min(1, Math.max(0, (event.clientX - chart.getBoundingClientRect().left - box.left) / (box.right - box.left)));
  const trace = (values, y) => values.flatMap((value, index) => Number.isNaN(value) ? [] : `${x(points[index].seconds)},${y(value)}`).join(' ');
  // A value that holds for the whole stretch before its point.
  const area = (key, y) => `${x(start)},${y(0)} ` + points.slice(1).map((point, index) =>
    `${x(points[index].seconds)},${y(point[key])} ${x(point.seconds)},${y(point[key])}`).join(' ') + ` ${x(end)},${y(0)}`;

  function draw() {
    box.right = chart.clientWidth - 10;
    const {y, marks} = byteAxis(0, Math.max(...points.map(point => Math.max(point.highest_bytes, point.resident_bytes, point.gpu_bytes))), box);
    const fastest = Math.max(1, ...points.map(point => point.calls_per_second)), floor = height - 20;
    const ticks = [0, 0.25, 0.5, 0.75, 1].map(share => svg('text', {
      x: x(start + share * (end - start)), y: height - 4, 'text-anchor': share ? share < 1 ? 'middle' : 'end' : 'start',
    }, duration(start + share * (end - start))));
    band = svg('rect', {class: 'band', y: box.top, height: floor - box.top});
    chart.replaceChildren(svg('svg', {width: '100%', height}, marks, ticks,
      svg('polygon', {class: 'highest', points: area('highest_bytes', y)}),
      svg('polygon', {class: 'live', points: `${x(start)},${y(0)} ${trace(points.map(point => point.live_bytes), y)} ${x(end)},${y(0)}`}),
      svg('polygon', {class: 'rate', points: area('calls_per_second', rate => floor - rateHeight * rate / fastest)}),
      svg('text', {x: box.left - 8, y: floor - rateHeight + 8, 'text-anchor': 'end'}, fastest.toLocaleString('en-US', {notation: 'compact'})),
      svg('text', {x: box.left - 8, y: floor, 'text-anchor': 'end'}, 'calls/s'),
      series.map(({colour, dashes, values}) => svg('polyline', {
        style: `fill:none;stroke:${colour}`, 'stroke-width': 1.5, 'stroke-dasharray': dashes ?? 'none', points: trace(values, y),
      })),
      flags.map(({flag, label, seconds}) => svg('g', {class: 'flag'}, svg('title', {}, `Flag ${flag} ${label}`),
        svg('line', {x1: x(seconds), x2: x(seconds), y1: box.top - 4, y2: floor}),
        flags.length <= 12 && svg('text', {x: x(seconds), y: box.top - 7, 'text-anchor': 'middle'}, label || `flag ${flag}`))),
      band));
    drawBand();
  }

  function drawBand() {
    band.setAttribute('x', range ? x(range[0]) : 0);
    band.setAttribute('width', range ? x(range[1]) - x(range[0]) : 0);
  }

  // A point counts if any of the stretch before it lies in the range.
  function changedSites() {
    const counts = index => index > 0 && points[index].seconds > range[0] && points[index - 1].seconds < range[1];
    const total = points.reduce((bytes, point, index) => bytes + (counts(index) ? point.live_bytes - points[index - 1].live_bytes : 0), 0);
    const rows = sites.map(site => ({...site, change_bytes: site.changes.reduce((bytes, [index, step]) => bytes + (counts(index) ? step : 0), 0)}))
      .filter(site => site.change_bytes).sort((a, b) => Math.abs(b.change_bytes) - Math.abs(a.change_bytes));
    const design = view.tables.find(({key}) => key === 'sites');
    status.textContent = `From ${duration(range[0])} to ${duration(range[1])}, live blocks changed by ${change(total)}.`;
    return viewTable({...design, title: 'The sites that changed most in that time', count: rows.length,
      columns: [{key: 'change_bytes', heading: 'CHANGE', unit: 'change'}, ...design.columns]}, rows);
  }

  function choose(chosen) {
    range = chosen;
    drawBand();
    clear.hidden = !range;
    status.textContent = 'Drag over the chart to see which sites changed in that time.';
    byId('timeline').querySelector('.sites')?.remove();
    controls.after(range ? changedSites() : viewTable(view.tables.find(({key}) => key === 'sites'), sites));
  }

  const dragged = event => [anchor, timeAt(event)].sort((a, b) => a - b);
  fill(chart, {
    pointerdown: event => {
      anchor = timeAt(event);
      chart.setPointerCapture(event.pointerId);
    },
    pointermove: event => {
      if (anchor === null) return;
      range = dragged(event);
      drawBand();
    },
    pointerup: event => {
      if (anchor === null) return;
      const [from, to] = dragged(event);
      anchor = null;
      choose(x(to) - x(from) > 2 ? [from, to] : null);
    },
    keydown: event => event.key === 'Escape' && choose(null),
  }, []);
  const controls = html('div', {class: 'bar'}, status, clear);
  const legend = [{name: 'Live blocks', colour: 'var(--slack)'}, ...series].map(({name, colour}) =>
    html('span', {class: 'quiet cut', title: visible(name)}, swatch(colour), name));
  byId('timeline').firstChild.after(chart, html('div', {class: 'legend'}, legend), controls);
  draw();
  choose(null);
  window.addEventListener('resize', draw);
}

if (viewNamed('timeline')) setUpTimeline(viewNamed('timeline'));

