// The timeline's chart. Pointing at it gives the values at that moment, and choosing a stretch with
// the pointer or the keys lists the sites that changed in it. Places in time are indexes of points.

function setUpTimeline(view) {
  const {points, sites, flags} = view, start = points[0].seconds, end = points.at(-1).seconds;
  const height = 260, rateHeight = 44, box = {left: 64, top: 18, bottom: height - rateHeight - 34};
  const largest = sites.slice(0, SERIES_COLOURS.length);
  largest.forEach((site, index) => { site.colour = SERIES_COLOURS[index]; });
  const series = [
    {name: 'RSS', colour: 'var(--ink)', values: points.map(point => point.resident_bytes || NaN)},
    {name: 'RSS outside the heap', colour: 'var(--quiet)', dashes: '3 3', values: points.map(point => point.outside_bytes || NaN)},
    {name: 'GPU objects', colour: 'var(--ink)', dashes: '9 3 2 3', values: points.map(point => point.gpu_bytes)},
    ...largest.map(site => ({name: siteName(site), colour: site.colour, values: followed(site), error: site.bytes_error})),
    ...view.tags.slice(0, 3).map((tag, index) => ({name: `tag ${tag.tag}`, colour: SERIES_COLOURS.at(-1 - index), dashes: '7 3', values: followed(tag), error: tag.bytes_error})),
  ].filter(({values}) => values.some(Boolean));
  const chart = html('div', {id: 'timeline-chart', tabindex: 0, role: 'application', 'aria-label': 'Memory over time'});
  const moment = html('strong', {id: 'timeline-moment'});
  const status = html('span', {id: 'timeline-status', class: 'quiet', 'aria-live': 'polite'});
  const clear = html('button', {click: () => { choose(null); chart.focus(); }}, 'Whole session');
  const chosenTables = html('div', {});
  let range = null, dragStart = null, cursor, band, rule;

  function followed({changes}) {
    const steps = new Map(changes);
    let bytes = 0;
    return points.map((point, index) => Math.max(0, bytes += steps.get(index) ?? 0));
  }

  const x = seconds => box.left + (box.right - box.left) * (seconds - start) / (end - start || 1);
  const timeAt = event => start + (end - start) *
    Math.min(1, Math.max(0, (event.clientX - chart.getBoundingClientRect().left - box.left) / (box.right - box.left)));
  const trace = (values, y) => values.flatMap((value, index) => Number.isNaN(value) ? [] : `${x(points[index].seconds)},${y(value)}`).join(' ');
  // The outline of a step chart, for a value that holds for the whole stretch before its point.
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
    rule = svg('line', {class: 'cursor', y1: box.top, y2: floor});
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
      band, rule));
    drawBand();
    pointAt(cursor);
  }

  function drawBand() {
    const [from, to] = (range ?? [0, 0]).map(index => x(points[index].seconds));
    fill(band, {x: from, width: to - from}, []);
  }

  // Moves the cursor to a point, and shows that point's values in the legend.
  function pointAt(index) {
    const at = x(points[cursor = index].seconds);
    fill(rule, {x1: at, x2: at}, []);
    moment.textContent = `At ${duration(points[index].seconds)}:`;
    for (const {values, show = size, readout} of legend)
      readout.textContent = Number.isNaN(values[index]) ? 'not measured' : show(values[index]);
  }

  function choose(chosen) {
    range = chosen && chosen[0] < chosen[1] ? chosen : null;
    drawBand();
    clear.hidden = !range;
    status.textContent = range ? describeStretch(view, range)
      : 'Drag over the chart to see which sites changed and allocated in that time, or use the arrows with Shift.';
    wholeSession.hidden = Boolean(range);
    chosenTables.replaceChildren(...range ? stretchTables(view, range) : []);
  }

  const firstFrom = seconds => points.filter(point => point.seconds < seconds).length;
  const lastUntil = seconds => points.filter(point => point.seconds <= seconds).length - 1;
  // The range that is being dragged over. It includes each stretch between two points that the
  // pointer has touched.
  function dragged(event) {
    const [from, to] = [dragStart, timeAt(event)].sort((a, b) => a - b);
    return x(to) - x(from) > 2
      ? [from > start ? lastUntil(from) : 0, to < end ? firstFrom(to) : points.length - 1] : null;
  }

  function nearest(seconds) {
    const distance = index => Math.abs(points[index].seconds - seconds);
    return points.reduce((best, point, index) => distance(index) < distance(best) ? index : best, 0);
  }

  function press(event) {
    const page = Math.ceil(points.length / 10);
    const step = {ArrowLeft: -1, ArrowRight: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity}[event.key];
    if (event.key === 'Escape') choose(null);
    if (!step || event.altKey) return;
    event.preventDefault();
    const anchor = range?.includes(cursor) ? range[0] + range[1] - cursor : cursor;
    pointAt(Math.min(points.length - 1, Math.max(0, cursor + step)));
    if (event.shiftKey) choose([anchor, cursor].sort((a, b) => a - b));
  }

  fill(chart, {
    pointerdown: event => {
      dragStart = timeAt(event);
      pointAt(nearest(dragStart));
      chart.setPointerCapture(event.pointerId);
    },
    pointermove: event => {
      pointAt(nearest(timeAt(event)));
      if (dragStart === null) return;
      range = dragged(event);
      drawBand();
    },
    pointerup: event => {
      if (dragStart !== null) choose(dragged(event));
      dragStart = null;
    },
    pointercancel: () => {
      dragStart = null;
      choose(null);
    },
    keydown: press,
  }, []);
  const legend = [
    {name: 'Live blocks', colour: 'var(--slack)', values: points.map(point => point.live_bytes), error: view.totals.bytes_error},
    ...series,
    {name: 'Calls/s', colour: 'var(--free)', values: points.map(point => point.calls_per_second), show: UNITS.rate},
  ].map(line => ({...line, readout: html('span', {class: 'readout'})}));
  const wholeSession = viewTable(view.tables.find(({key}) => key === 'sites'), sites);
  byId('timeline').querySelector('.sites')?.remove();
  byId('timeline').firstChild.after(chart,
    html('div', {class: 'legend', 'aria-live': 'polite'}, moment, legend.map(({name, colour, readout, error}) =>
      html('span', {title: visible(name)}, swatch(colour), html('span', {class: 'quiet cut'}, name), readout,
        html('span', {class: 'error'}, margin(error))))),
    html('div', {class: 'bar'}, status, clear), chosenTables, wholeSession);
  cursor = points.length - 1;
  draw();
  choose(null);
  window.addEventListener('resize', draw);
}

if (viewNamed('timeline')) setUpTimeline(viewNamed('timeline'));

