/* exported show */

// Numbers as text. A figure with no meaning is null, and shows as a dash.
const show = (() => {
  const orDash = (format) => (value) => (Number.isFinite(value) ? format(value) : '–');
  const styled = (options) => new Intl.NumberFormat('en-US', options).format;
  const whole = styled({maximumFractionDigits: 0});
  const threeDigits = styled({maximumSignificantDigits: 3});
  const steady = styled({minimumSignificantDigits: 3, maximumSignificantDigits: 3});
  const cents = styled({minimumFractionDigits: 2, maximumFractionDigits: 2});
  const compact = styled({notation: 'compact', maximumSignificantDigits: 3});
  const tenths = styled({style: 'percent', maximumFractionDigits: 1});
  const number = (value) =>
    Math.abs(value) >= 100 || Number.isInteger(value) ? whole(value) : steady(value);
  const timeUnits = [
    [864e5, 'days', 2],
    [36e5, 'h', 2],
    [6e4, 'min', 2],
    [1e3, 's', 1],
    [1, 'ms', 1],
  ];
  const twoDigits = (value) => String(Math.floor(value)).padStart(2, '0');

  return {
    count: orDash(whole),
    number: orDash(number),
    mean: orDash(styled({maximumFractionDigits: 2})),
    compact: orDash((value) => compact(value).replace('K', 'k')),
    // Finer near the top, where SLOs are set, and 100% only for all.
    percent: orDash((value) =>
      value > 0.9 && value < 1
        ? `${Math.min(Math.round(value * 1e4), 9999) / 100}%`
        : tenths(value),
    ),
    dollars: orDash(
      (value) => `$${(value >= 100 ? whole : value >= 1 || value === 0 ? cents : steady)(value)}`,
    ),
    ms: orDash((value) => {
      if (value === 0) return '0';
      const [size, name] = timeUnits.find(([unit, , least]) => value >= least * unit) || [
        1e-3,
        'µs',
      ];
      return `${number(value / size)}\u00a0${name}`;
    }),
    // Marks on axes have no trailing zeros, and are round in seconds and not in minutes.
    mark: (value) => (value >= 100 ? whole(value) : threeDigits(value)),
    dollarsMark: styled({style: 'currency', currency: 'USD', maximumFractionDigits: 4}),
    msMark: (value) => (value >= 1e3 ? `${show.mark(value / 1e3)} s` : `${show.mark(value)} ms`),
    clock: (seconds) => `${twoDigits((seconds / 3600) % 24)}:${twoDigits((seconds / 60) % 60)}`,
    counted: (count, noun) => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`,
    sentence: (text) =>
      text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith('.') ? '' : '.'),
  };
})();
