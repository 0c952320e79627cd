// What each test measures.
import { getTests } from '../core/api.js';
import { el } from '../core/dom.js';
import { counted, unitName } from '../core/format.js';
import { setting } from '../core/route.js';
import { heading, tag } from '../parts/layout.js';
import { table } from '../parts/table.js';

/** @returns {Promise<View>} */
export async function testsView() {
  const tests = await getTests();
  return {
    title: 'Tests',
    target: 'chosen',
    content: [
      heading(undefined, 'Tests', [
        counted(tests.length, 'test'),
        'rates are decimal GB/s of useful bytes',
      ]),
      el(
        'div',
        'card flush wrapping',
        table(
          'Tests',
          [
            {
              title: 'test',
              cell: ({ name, headline }) => [el('code', '', name), headline && tag('headline')],
            },
            { title: 'what it shows', kind: 'prose', cell: ({ explanation }) => explanation },
            { title: 'unit', cell: ({ unit }) => unitName(unit) },
            { title: 'bytes counted', kind: 'quiet', cell: ({ bytes }) => bytes },
            { title: 'from suite', kind: 'quiet', cell: ({ suite }) => suite },
          ],
          tests,
          ({ name }) => (name === setting('test') ? { id: 'chosen' } : {}),
        ),
      ),
    ],
  };
}
