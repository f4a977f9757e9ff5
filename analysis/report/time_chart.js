/* global charts, colour, data, parts, show */
/* exported billedUntil, chart, end, marks, moment, opens, series, timeAxis, timeSeries */

// A chart against the run's clock, with its failures, scaling and worst periods marked.

const {series, reference, events, starts_at_s: start} = data.over_time;
const {from_s: opens, to_s: closes} = series;
const end = closes[closes.length - 1];
const billedUntil = data.summary.duration_s;
const day = 86400;
const dayOf = (time) => `day ${Math.floor((start + time) / day) + 1}`;
const moment = (time) => (end > 1.5 * day ? `${dayOf(time)} ` : '') + show.clock(start + time);

function timeAxis() {
  const minutes = [
    1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080, 20160, 43200, 86400, 172800,
  ];
  let step;
  return {
    type: 'linear',
    ticks: {callback: (time) => (step >= day ? dayOf(time) : moment(time)), maxRotation: 0},
    min: 0,
    max: end,
    grid: {drawOnChartArea: false, tickLength: 4},
    afterBuildTicks(scale) {
      const room = Math.max(2, scale.chart.width / (end > 1.5 * day ? 85 : 62));
      step = 60 * (minutes.find((each) => end / (60 * each) <= room) || Infinity);
      scale.ticks = [];
      const round = Math.min(step, day);
      for (let time = (round - (start % round)) % round; time <= end; time += step)
        scale.ticks.push({value: time});
      if (scale.ticks.length === 0 || (scale.ticks.length === 1 && scale.ticks[0].value > end / 3))
        scale.ticks.unshift({value: 0});
    },
  };
}

const marks = {
  id: 'marks',
  beforeDatasetsDraw({ctx, chartArea: area, scales}) {
    const x = (time) => Math.min(area.right, scales.x.getPixelForValue(time));
    const fill = (colour, left, width, top = area.top, height = area.height) => {
      ctx.fillStyle = String(colour);
      ctx.fillRect(left, top, width, height);
    };
    fill(colour('grey', '1c'), x(billedUntil), area.right - x(billedUntil));
    for (const {from_s: from, to_s: to} of data.summary.worst_periods)
      fill(colour('bad', '22'), x(from), Math.max(2, x(to) - x(from)));
    for (const {from_s: from, to_s: to} of (data.summary.audit || {}).slow_periods || [])
      fill(colour('amber', '30'), x(from), Math.max(2, x(to) - x(from)));
    for (const event of events.listed) {
      const at = Math.round(x(event.at_s));
      if (event.is_failure) fill(colour('bad'), at - 1, 2, area.top - 7, area.height + 7);
      else fill(colour('muted'), at - 0.5, 1, area.top - 7, 6);
    }
  },
};

const timeSeries = (() => {
  // A few intervals are drawn as steps, and many as a line through their middles. A step ends
  // just short of the next, because Chart.js stacks only one point at each time.
  const isStepped = opens.length <= 20;
  // The rates of a run of under a minute are one value, for the time that it was billed.
  const closeOf = (interval, isRate) =>
    isRate && billedUntil < 60 ? billedUntil : closes[interval];
  const pointsOf = (values, isRate = false) =>
    values.flatMap((y, interval) =>
      (isStepped
        ? [opens[interval], closeOf(interval, isRate) - 1e-6]
        : [(opens[interval] + closeOf(interval, isRate)) / 2]
      ).map((x) => ({x, y, interval})),
    );
  // A value between two gaps has no line to show it.
  const dotIfAlone = (values) =>
    isStepped
      ? 0
      : values.map((_, i) =>
          Number.isFinite(values[i - 1]) || Number.isFinite(values[i + 1]) ? 0 : 2,
        );
  // `from` has the series of a pool or a model, in place of the fleet's.
  const line = (label, hue, key, {from = series, ...more} = {}) =>
    charts.line(label, hue, pointsOf(from[key], /_per_(s|hour)$/.test(key)), {
      pointRadius: dotIfAlone(from[key]),
      ...more,
    });
  return {
    line,
    area: (label, hue, key, more) =>
      line(label, hue, key, {fill: 'origin', backgroundColor: colour(hue, '26'), ...more}),
    level: (label, value) =>
      value !== null && charts.dashed(label, 'bad', pointsOf(opens.map(() => value))),
    references: (measure) =>
      reference
        .filter((each) => each.measure === measure)
        .map((each, i) =>
          charts.dashed(each.name, ['ink', 'violet', 'rose'][i % 3], pointsOf(each.values), {
            stepped: 'middle',
            stack: `reference ${i}`,
            order: -1,
          }),
        ),
  };
})();

function eventLines(interval, plot) {
  const within = events.listed.filter(
    ({at_s: time}) => time >= opens[interval] && time < closes[interval],
  );
  return charts.wrapped(
    plot,
    within.slice(0, 3).map((event) => `${moment(event.at_s)} ${event.text}`),
  );
}

function chart(
  title,
  note,
  format,
  datasets,
  scale = {},
  tickFormat = format === show.number ? show.mark : format,
) {
  const tooltip = {
    filter: (item) => item.raw.y !== null,
    callbacks: {
      title: ([item]) =>
        item ? `${moment(opens[item.raw.interval])} to ${moment(closes[item.raw.interval])}` : '',
      label: (item) => `${item.dataset.label}: ${format(item.raw.y)}`,
      footer: ([item]) => (item ? eventLines(item.raw.interval, item.chart) : ''),
    },
  };
  const labels = {
    sort: (a, b) => a.datasetIndex - b.datasetIndex,
    filter: (item, all) => !all.datasets[item.datasetIndex].isUnlisted,
  };
  return parts.card(
    title,
    note,
    charts.plot(title, {
      type: 'line',
      data: {datasets: datasets.filter(Boolean)},
      options: {
        interaction: {mode: 'index', intersect: false},
        scales: {
          x: timeAxis(),
          y: charts.axis(tickFormat, {beginAtZero: true, grace: '2%', ...scale}),
        },
        plugins: {tooltip, legend: {labels}},
      },
      plugins: [marks],
    }),
  );
}
