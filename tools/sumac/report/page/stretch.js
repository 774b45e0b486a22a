// What happened between two points of the timeline. A spike that came and went has no net change,
// so the highest point and the sites that rose to it are given too.

const SLIGHT_SHARE = 0.05; // of a rise; a smaller bump at its top is not worth words or a column

function highestPoint(points, key, [first, last]) {
  let top = first;
  for (let index = first; index <= last; index++) if (points[index][key] > points[top][key]) top = index;
  return top;
}

function describeStretch({points, totals, estimated}, [first, last]) {
  const top = points[highestPoint(points, 'live_bytes', [first, last])], error = totals.bytes_error ?? 0;
  const highest = Math.max(top.live_bytes, ...points.slice(first + 1, last + 1).map(point => point.highest_bytes));
  const before = points[first].live_bytes, net = points[last].live_bytes - before;
  const isAtPoint = highest - top.live_bytes <= Math.max(error, SLIGHT_SHARE * (highest - before));
  const rise = measured(size, highest - before, 2 * error, estimated);
  return `From ${duration(points[first].seconds)} to ${duration(points[last].seconds)}, live blocks ` +
    (highest - before - Math.max(net, 0) > SLIGHT_SHARE * (highest - before)
      ? `rose by ${rise} to ${measured(size, highest, error, estimated)}${isAtPoint ? ` at ${duration(top.seconds)}` : ''}, and in all ` : '') +
    `changed by ${measured(change, net, 2 * error, estimated)}.` +
    (isAtPoint ? '' : ` The top ${size(highest - top.live_bytes)} came and went between two points, so it has no sites here.`);
}

// `key` is the points' member that has the sum of the table's sites.
function stretchTable(view, design, key, title, [first, last]) {
  const top = highestPoint(view.points, key, [first, last]), at = index => view.points[index][key];
  const hasSpike = at(top) - Math.max(at(first), at(last)) > SLIGHT_SHARE * (at(top) - at(first));
  const changeUntil = (site, end) => site.changes.reduce((bytes, [index, step]) => bytes + (first < index && index <= end ? step : 0), 0);
  const weight = row => Math.max(row.rise_bytes, Math.abs(row.change_bytes));
  const rows = view[design.key].map(site => ({
    ...site, rise_bytes: hasSpike ? changeUntil(site, top) : 0, change_bytes: changeUntil(site, last), change_error: 2 * (site.bytes_error ?? 0),
  })).filter(weight).sort((a, b) => weight(b) - weight(a));
  const columns = [
    hasSpike && {key: 'rise_bytes', heading: 'TO THE TOP', unit: 'change', error: 'change_error'},
    {key: 'change_bytes', heading: 'NET CHANGE', unit: 'change', error: 'change_error'},
  ].filter(Boolean);
  return rows.length ? [viewTable({...design, key: `${design.key} chosen`, title, count: rows.length, most_rows: rows.length, columns}, rows)] : [];
}

function stretchTables(view, range) {
  const designOf = name => view.tables.find(({key}) => key === name);
  return [
    ...stretchTable(view, designOf('sites'), 'live_bytes', 'The sites that changed most in that time', range),
    ...stretchTable(view, designOf('gpu_sites'), 'gpu_bytes', 'The sites of GPU objects that changed most in that time', range),
  ];
}

