// A map of one GPU: a tile for each SM or each GiB, shaded against their median.
import { el } from '../core/dom.js';
import { amount, change, figure } from '../core/format.js';
import { extent, known, medianOf } from '../core/lists.js';
import { legend } from '../parts/layout.js';
import { SHADE_KEYS, shadeOf } from './scale.js';

/**
 * @param {(number | null)[]} values @param {string} part What a tile stands for.
 * @param {string} unit @param {number[]} wrong The tiles whose answer was wrong.
 */
export function tileChart(values, part, unit, wrong) {
  const median = medianOf(known(values));
  const [low, high] = extent(known(values));
  const shades = values.map((value) => shadeOf(value == null ? undefined : value / median));
  const slowest = values.indexOf(low);
  const summary = !(median > 0)
    ? 'No rate was measured.'
    : `${figure(low)} to ${amount(high, unit)}. The slowest, ${part} ${slowest} (▾), ` +
      `is ${change(low / median)} from the median.`;
  return [
    el(
      'div',
      { class: 'tiles', role: 'img', 'aria-label': `${values.length} tiles` },
      values.map((value, i) =>
        el(
          'span',
          {
            class: wrong.includes(i) ? 'wrong critical' : shades[i],
            'data-tip': `${part} ${i}\n${amount(value, unit)}${wrong.includes(i) ? ', wrong answer' : ''}`,
          },
          wrong.includes(i) ? '✕' : i === slowest && '▾',
        ),
      ),
    ),
    el(
      'p',
      'lesson',
      wrong.length > 0 && el('strong', '', `Wrong answers (✕) from ${part} ${wrong.join(', ')}. `),
      summary,
    ),
    legend([
      ...SHADE_KEYS.filter(([shade]) => shades.includes(shade)),
      ['', 'from its own median'],
    ]),
  ];
}
