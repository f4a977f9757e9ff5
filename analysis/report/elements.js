/* exported data, el, parts */

const data = JSON.parse(document.getElementById('data').textContent);

// el('p.note', ...children). Strings become text and never markup; absent children are left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

// The pieces that every report is made of.
const parts = {
  page(kind, title, subtitle, ...content) {
    document.title = `${title} · epsim`;
    const header = el(
      'header',
      el('p.kind', `epsim ${kind}`),
      el('h1', title),
      el('p.note', subtitle),
    );
    const footer = el('footer', `Simulated by ${data.program}.`);
    document.querySelector('main').replaceWith(el('main', header, content, footer));
  },

  section: (title, note, ...content) =>
    el('section', el('h2', title), note && el('p.note', note), content),

  card: (title, note, ...content) =>
    el('figure.card', el('h3', title), note && el('p.note', note), content),

  verdict: (isGood, headline, ...lines) =>
    el(
      `div.card.verdict.${isGood ? 'good' : 'bad'}`,
      el('strong', headline),
      lines.map((line) => line && el('p', line)),
    ),

  tiles: (tiles) =>
    el(
      'div.grid.tiles',
      tiles.map(([label, value, note]) =>
        el('div.card.tile', el('h3', label), el('strong', value), el('p.note', note)),
      ),
    ),

  warnings: (texts) =>
    texts.length > 0 &&
    el(
      'div.card.warnings',
      el('h3', 'Warnings'),
      el(
        'ul',
        texts.map((text) => el('li', text)),
      ),
    ),

  // The first column names the row, and the others hold figures.
  table(head, rows) {
    const line = (tag, cells) =>
      el(
        'tr',
        cells.map((cell, i) => el(i ? `${tag}.number` : tag, cell)),
      );
    return el(
      'div.scroll',
      el(
        'table.plain',
        el('thead', line('th', head)),
        el(
          'tbody',
          rows.map((row) => line('td', row)),
        ),
      ),
    );
  },

  scenario: (title, yaml) => el('details.card', el('summary', title), el('pre', yaml)),
};
