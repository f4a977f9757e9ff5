/* global data, doesNotFit, el, figureText, movesWith, parts, points, settingsText, show, valuesOf,
   wideTables */
/* exported heatSection */

const heatShade = (rank) => `color-mix(in srgb, var(--teal) ${6 + 58 * rank}%, transparent)`;

// Shades go by rank, so that one overloaded point does not wash out the rest. The rank is among
// all points, so that a shade means the same in every slice.
function heatScale(view, figure) {
  const values = points
    .filter((point) => view.isSimulated(point) && view.meetsSlo(point))
    .map((point) => point[figure.field])
    .filter(Number.isFinite);
  values.sort((a, b) => (figure.better === 'lower' ? b - a : a - b));
  // Figures that read the same have the same shade.
  const textOf = show[figure.unit];
  const ranked = [...new Map(values.map((value) => [textOf(value), value])).values()];
  const ranks = new Map(ranked.map((value, i) => [textOf(value), (i + 1) / ranked.length]));
  const shadeOf = (value) => (ranks.has(textOf(value)) ? heatShade(ranks.get(textOf(value))) : '');
  const samples = [0, 0.25, 0.5, 0.75, 1].map((at) => ranked[Math.round(at * (ranked.length - 1))]);
  const key =
    ranked.length > 1 &&
    el(
      'p.note.scale',
      [...new Set(samples)].map((value) => {
        const sample = el('span', textOf(value));
        sample.style.background = shadeOf(value);
        return sample;
      }),
    );
  return {shadeOf, key};
}

// `free` are the keys whose values a cell must name, since it is the best of them.
function heatTable(view, shown, {down, across, figure}, focus, free) {
  const most = 60;
  const [rows, columns] = [down, across].map((key) => valuesOf(key, shown));
  // Of the points that share a cell it shows the best: within the SLO, and then by the figure.
  const standing = (point) => (view.isSimulated(point) ? 1 + view.meetsSlo(point) : 0);
  const merit = (point) =>
    view.meetsSlo(point)
      ? (figure.better === 'lower' ? -1 : 1) * point[figure.field]
      : point['slo.attainment'];
  const cells = new Map();
  for (const point of shown) {
    const place = JSON.stringify([point[down.field], point[across.field]]);
    const other = cells.get(place);
    const lead =
      !other ||
      standing(point) - standing(other) ||
      merit(point) - merit(other) ||
      view.isMarked(point);
    if (lead > 0) cells.set(place, point);
  }
  const {shadeOf, key} = heatScale(view, figure);
  const opensOn = shown.includes(focus) ? focus : shown.find(view.isSimulated);
  function cell(point) {
    if (!point) return el('td');
    const absent = doesNotFit(point) ? 'no fit' : '–';
    const td = el('td', view.isSimulated(point) ? figureText(point, figure.field) : absent);
    if (view.isSimulated(point))
      td.append(...free.map(({field, label}) => el('small', `${label} ${point[field]}`)));
    td.title = point.reason || settingsText(view, point).join(', ');
    if (point === opensOn) td.classList.add('focus');
    if (view.isMarked(point)) td.classList.add('marked');
    if (!view.isSimulated(point)) td.classList.add('absent');
    else if (!view.meetsSlo(point)) td.classList.add('missed');
    else td.style.background = shadeOf(point[figure.field]);
    return td;
  }
  // The selection passes through the point that the map opens on.
  const thinned = (values, {field}) => {
    const step = Math.ceil(values.length / most);
    const first = Math.max(0, values.indexOf((opensOn || {})[field])) % step;
    return values.filter((_, i) => i % step === first);
  };
  const [shownRows, shownColumns] = [thinned(rows, down), thinned(columns, across)];
  const heading = (text, scope) =>
    Object.assign(el(scope === 'row' ? 'th.pinned' : 'th', String(text)), {scope});
  const table = el(
    'table.heat',
    el(
      'tr',
      heading(`${down.label} ↓`, 'row'),
      shownColumns.map((value) => heading(value, 'col')),
    ),
    shownRows.map((row) =>
      el(
        'tr',
        heading(row, 'row'),
        shownColumns.map((column) => cell(cells.get(JSON.stringify([row, column])))),
      ),
    ),
  );
  const isThinned = Math.max(rows.length, columns.length) > most;
  return el(
    'div',
    el('p.note.across', `${across.label} →`),
    wideTables.around(table),
    key,
    isThinned &&
      el('p.note', `A key with more than ${most} values shows an even selection of them.`),
  );
}

const bestOfAll = Symbol('the best');

// `axes` are the two keys to start with. The others start at their values in `focus`, or at their
// best if the sweep names its map's figure.
function heatSection(view, axes, focus) {
  if (axes.length < 2 || data.figures.length === 0) return null;
  const held = view.keys.map(({field}) => [field, data.heat_map ? bestOfAll : focus[field]]);
  const state = {
    down: axes[0],
    across: axes[1],
    figure: data.figures.find(({field}) => field === data.heat_map) || data.figures[0],
    held: Object.fromEntries(held),
  };
  const card = el('div.card');
  function choice(label, options, current, textOf, choose) {
    const select = el(
      'select',
      options.map((option) => el('option', textOf(option))),
    );
    select.selectedIndex = options.indexOf(current);
    select.onchange = () => {
      const position = [...card.querySelectorAll('select')].indexOf(select);
      choose(options[select.selectedIndex]);
      draw();
      card.querySelectorAll('select')[position].focus();
    };
    return el('label', label, select);
  }
  function draw() {
    const labelOf = (each) => each.label;
    const axis = (label, own, other) =>
      view.keys.length > 2 &&
      choice(label, view.keys, state[own], labelOf, (key) => {
        if (key === state[other]) state[other] = state[own];
        state[own] = key;
      });
    // Holding a key that moves with an axis or another menu would hide that one's other values.
    const others = [];
    for (const key of view.keys) {
      const isTaken = (other) => key === other || movesWith(key, other);
      if (![state.down, state.across, ...others].some(isTaken)) others.push(key);
    }
    const free = others.filter(({field}) => state.held[field] === bestOfAll);
    const shown = points.filter((point) =>
      others.every((key) => free.includes(key) || point[key.field] === state.held[key.field]),
    );
    card.replaceChildren(
      el(
        'div.controls',
        choice('Figure', data.figures, state.figure, labelOf, (figure) => (state.figure = figure)),
        axis('Rows', 'down', 'across'),
        axis('Columns', 'across', 'down'),
        others.map((key) =>
          choice(
            key.label,
            [...valuesOf(key), bestOfAll],
            state.held[key.field],
            (value) => (value === bestOfAll ? value.description : String(value)),
            (value) => (state.held[key.field] = value),
          ),
        ),
      ),
      heatTable(view, shown, state, focus, free),
    );
    wideTables.fitAll();
  }
  draw();
  const struck = points.filter(view.isSimulated).every(view.meetsSlo)
    ? ''
    : ' Figures struck through miss the SLO.';
  return parts.section(
    'Heat map',
    `A stronger shade is better, on one scale for all points. An outline marks ${view.marked}.${struck}`,
    card,
  );
}
