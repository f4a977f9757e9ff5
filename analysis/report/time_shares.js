/* global charted, data, el, hasSeveralModels, models, parts, pools, show */
/* exported timeSection */

// Where the time of a request and of a step goes.

// Parts of a time, as [name, ms], with a bar each.
function shares(items, hue) {
  const total = items.reduce((sum, [, ms]) => sum + ms, 0);
  const longest = Math.max(...items.map(([, ms]) => ms));
  return el(
    'div.shares',
    items.map(([name, ms]) => {
      const bar = el('span.bar');
      Object.assign(bar.style, {
        width: `${(100 * ms) / longest || 0}%`,
        background: `var(--${name.startsWith('waiting') ? 'grey' : hue})`,
      });
      return [
        el('span', name),
        bar,
        el('span.number', show.ms(ms)),
        el('span.number.note', total > 0 ? `${show.count((100 * ms) / total)}%` : ''),
      ];
    }),
  );
}

function requestCard(model) {
  const stages = model.stages_ms;
  const movesKv = pools.some((pool) => pool.model === model.name && pool.role === 'decode');
  return parts.card(
    hasSeveralModels ? `${model.name}: a request` : 'A request',
    `Mean time to first token: ${show.ms(model.ttft_ms.mean)}`,
    shares(
      [
        ['cache load', stages.cache_load],
        ['waiting for prefill', stages.queue],
        ['prefill', stages.prefill],
        ...(movesKv
          ? [
              ['KV transfer', stages.transfer],
              ['waiting for decode', stages.decode_wait],
            ]
          : []),
      ],
      'violet',
    ),
    el('p.note', `Decoding the rest then takes ${show.ms(stages.decode)} on average.`),
  );
}

const stepCards = (pool) =>
  pool.steps.map((step) =>
    parts.card(
      data.has_named_pools ? `${pool.name}: a ${step.kind} step` : `A ${step.kind} step`,
      `At the mean load: ${show.ms(step.ms)}`,
      shares(step.parts, step.kind === 'decode' ? 'teal' : 'blue'),
      el('p.note', `Limited by ${step.limit}.`),
    ),
  );

// Each model's request, and then its steps. The pools that have no lines in the charts are folded.
function timeSection() {
  const isCharted = (pool) => charted.pools.some(({name}) => name === pool.name);
  const cardsOf = (wantsCharted) =>
    el(
      'div.grid.thirds',
      models
        .filter((model) => model.requests.completed > 0)
        .map((model) => {
          const own = pools.filter((pool) => pool.model === model.name);
          return [
            own.some(isCharted) === wantsCharted && requestCard(model),
            own.filter((pool) => isCharted(pool) === wantsCharted).map(stepCards),
          ];
        }),
    );
  const others = pools.length - charted.pools.length;
  return parts.section(
    'Where the time goes',
    '',
    cardsOf(true),
    others > 0 && el('details', el('summary', show.counted(others, 'other pool')), cardsOf(false)),
  );
}
