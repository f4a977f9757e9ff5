/* global chart, charted, data, el, hasSeveralModels, models, parts, pools, queueNote, shareAxis,
   show, timeSeries, width */
/* exported partSections */

// The charts that have a line for each model, or for each pool.

// `all` has those without lines too.
function partSection(noun, lined, all) {
  const card = (title, note, format, key, {limit = null, scale, ticks} = {}) =>
    chart(
      `${title} by ${noun}`,
      note,
      format,
      [
        ...lined
          .filter(({series}) => key in series)
          .map(({label, hue, series}) => timeSeries.line(label, hue, key, {from: series})),
        timeSeries.level('SLO', limit),
      ],
      scale,
      ticks,
    );
  const latency = (name) =>
    card(
      `${name.toUpperCase()} p99`,
      width > 1 ? 'The worst minute’s' : 'Of the requests completed in each minute',
      show.ms,
      `${name}_p99_ms`,
      {limit: data.latency[name].limit_ms, ticks: show.msMark},
    );
  const hasMisses = lined.some(({series}) => series.missed_per_s.some((rate) => rate > 0));
  return parts.section(
    `By ${noun}`,
    (all.length > lined.length
      ? `Of ${all.length} ${noun}s, these are the ${lined.length} with the most misses, and then the highest cost; timeseries.csv has all. `
      : '') + 'Select a name in a legend to hide its line.',
    el('div.grid.halves', [
      card('Requests', 'Completed per second', show.number, 'completed_per_s'),
      card('Misses', 'Requests per second that ended outside the SLO', show.number, 'missed_per_s', {
        scale: {suggestedMax: hasMisses ? 0 : 1},
      }),
      latency('ttft'),
      latency('tpot'),
      card('Queues', queueNote, show.number, 'queue', {scale: {suggestedMax: 5}}),
      card('KV memory', 'Share in use, where requests decode', show.percent, 'kv_use', {
        scale: shareAxis,
      }),
    ]),
  );
}

function partSections() {
  // Where every request takes the same way, the fleet's charts say it all.
  if (!('queue' in charted.pools[0].series)) return null;
  if (hasSeveralModels && charted.models.length === 0) {
    const asModels = charted.pools.map((pool) => ({...pool, label: pool.model}));
    return partSection('model', asModels, models);
  }
  return [
    hasSeveralModels && partSection('model', charted.models, models),
    partSection('pool', charted.pools, pools),
  ];
}
