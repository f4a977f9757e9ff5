/* global data, el, moment, parts, sentence, show */
/* exported eventsCard, troubleLines, worstPeriodsSection */

// When a run went worst, and what happened to its fleet.

const periodName = (period) => `${period.from} to ${period.to}`;

// For the verdict.
function troubleLines() {
  const [worst] = data.summary.worst_periods;
  const [failure, next] = data.over_time.events.listed.filter((event) => event.is_failure);
  return [
    worst &&
      `The worst period is ${periodName(worst)}, with ${show.percent(worst.attainment)} of requests within the SLO.`,
    failure &&
      `At ${moment(failure.at_s)} ${failure.text}${next ? '; more failures are marked below' : ''}.`,
  ];
}

function periodItem(period) {
  const latencies = ['ttft', 'tpot']
    .map((key) => [key.toUpperCase(), period[`${key}_p99_ms`], data.latency[key].limit_ms])
    .filter(([, ms]) => ms !== null)
    .map(
      ([name, ms, limit]) =>
        `${name} p99 was ${show.ms(ms)}${limit !== null && ms > limit ? ', over its limit' : ''}`,
    );
  return el(
    'li',
    el('strong', periodName(period)),
    el(
      'div',
      el(
        'p',
        `${show.count(period.missed)} of ${show.counted(period.requests, 'request')} missed the SLO`,
        period.dropped > 0 && `, of which ${show.count(period.dropped)} never completed`,
        latencies.length ? `. In the minute with the most misses, ${latencies.join('; ')}.` : '.',
      ),
      period.events.length > 0 && el('p.note', sentence(period.events.join('; '))),
    ),
  );
}

const worstPeriodsSection = () =>
  data.summary.worst_periods.length > 0 &&
  parts.section(
    'Worst periods',
    'Minutes under the SLO’s target, with the most misses first. A request counts when it ends.',
    el('ul.card.timed', data.summary.worst_periods.map(periodItem)),
  );

function eventsCard() {
  const {count, listed} = data.over_time.events;
  if (count === 0) return null;
  const items = [...listed]
    .sort((a, b) => a.at_s - b.at_s)
    .map((event) =>
      el(
        event.is_failure ? 'li.failure' : 'li',
        el('strong', moment(event.at_s)),
        el('p', sentence(event.text)),
      ),
    );
  const card = el(
    'details.card',
    el('summary', `Failures and scaling (${show.count(count)})`),
    count > listed.length &&
      el('p.note', `Only the first ${listed.length} are listed and marked, failures before scaling.`),
    el('ul.timed', items),
  );
  card.open = count <= 8;
  return card;
}
