// What happened between two points of the timeline. A spike that came and went has no net change,
// so this also gives the highest point, the sites that rose to it, and the churn.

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

// `key` names the member of each point that has the sum of the table's sites.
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

// The game keeps churn by slices of time (spells), so each end of the range moves to the nearest
// point that no spell crosses. If both ends would move to the same point, the range widens instead.
function rangeOfChurn(points, sites, [first, last]) {
  const indexOf = new Map(points.map((point, index) => [point.seconds, index])), isCrossed = [];
  const [start, end] = [points[0].seconds, points.at(-1).seconds];
  for (const [from, to] of sites.flatMap(site => site.spells).filter(([from, to]) => to > start && from < end))
    for (let index = from < start ? 0 : indexOf.get(from) + 1; index < (to > end ? points.length : indexOf.get(to)); index++) isCrossed[index] = true;
  const usable = points.filter((point, index) => !isCrossed[index]);
  const distance = (point, index) => Math.abs(point.seconds - points[index].seconds);
  const nearest = index => usable.reduce((best, point) => distance(point, index) < distance(best, index) ? point : best, usable[0]);
  if (nearest(first) !== nearest(last)) return [nearest(first), nearest(last)];
  return [usable.filter(point => point.seconds <= points[first].seconds).at(-1), usable.find(point => point.seconds >= points[last].seconds)];
}

function churnTable({points}, range) {
  if (!report.spells) return [];
  const {sites, totals, estimated} = report.spells, [from, to] = rangeOfChurn(points, sites, range);
  if (!from || !to) return [html('p', {class: 'note'}, 'The game kept no separate record of the churn in that time.')];
  const frames = to.frames - from.frames, units = frames || to.seconds - from.seconds;
  const sampled = (estimate, heaviest) => estimated ? 1.96 * Math.sqrt(estimate * heaviest) + 1.96 ** 2 * heaviest : 0;
  const rows = sites.map(site => {
    const inside = site.spells.filter(([start, end]) => from.seconds <= start && end <= to.seconds);
    const [calls, bytes] = [2, 3].map(at => inside.reduce((sum, spell) => sum + spell[at], 0));
    const heaviest = Math.max(site.heaviest_sample, 1 + totals.sample_interval * calls / Math.max(bytes, 1));
    return {
      ...site, calls, calls_per_unit: calls / units, calls_error: (sampled(calls, heaviest) + totals.merged_calls) / units,
      bytes_per_unit: bytes / units, bytes_error: (sampled(bytes, totals.sample_interval) + totals.merged_bytes) / units,
    };
  }).filter(row => row.calls).sort((a, b) => b.calls - a.calls);
  const columns = [{key: 'calls_per_unit', heading: 'CALLS', unit: 'rate', error: 'calls_error'},
    {key: 'bytes_per_unit', heading: 'BYTES', unit: 'bytes', error: 'bytes_error'}];
  const title = `Churn from ${duration(from.seconds)} to ${duration(to.seconds)}, for each ${frames ? `of ${number(frames)} frames` : 'second'}`;
  const note = `At either end, ${frames ? 'a part of one frame' : '8 KB of each thread\'s calls'} may count on the wrong side.` +
    (totals.calls_of_others ? ` Sites that made no more than ${number(totals.calls_of_others)} calls in the whole session may be missing.` : '');
  return rows.length ? [viewTable({key: 'churn chosen', title, count: rows.length, most_rows: rows.length, columns}, rows), html('p', {class: 'note'}, note)] : [];
}

function stretchTables(view, range) {
  const designOf = name => view.tables.find(({key}) => key === name);
  return [
    ...stretchTable(view, designOf('sites'), 'live_bytes', 'The sites that changed most in that time', range),
    ...stretchTable(view, designOf('gpu_sites'), 'gpu_bytes', 'The sites of GPU objects that changed most in that time', range),
    ...churnTable(view, range),
  ];
}

