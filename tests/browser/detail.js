// The views of a node and of a GPU.
import assert from 'node:assert/strict';
import { assertShows, box, choose, follow, listedGpus, pageTest, scene, visit } from './harness.js';

pageTest(
  'a GPU is shown against its cohort, its ceiling and its past',
  `${scene.served}#/node/n2/gpu/3`,
  async (page) => {
    await assertShows(box(page, 'memory.read').first(), 'of the pin rate, 3,352 GB/s');
    assert.match(
      await box(page, 'host.h2d').first().innerText(),
      /−(49|50)\.\d% vs peers.*31\.5 GB\/s/s,
    );
    assert.deepEqual(await box(page, 'Facts').locator('.differs').allTextContents(), [
      'pcie_width8 ≠ peers: 16',
    ]);
    assert.equal(await page.locator('table[aria-label=History] tbody tr').count(), 2);
    assert.equal(await box(page, 'Map of each SM').locator('.tiles span').count(), 132);

    const withoutPeers = await page.$$eval(
      '.card:has(.series):not(:has(.series.peers)) h3',
      (all) => all.map(({ innerText }) => innerText),
    );
    assert.deepEqual(withoutPeers, []);

    await follow(page.getByRole('link', { name: scene.before }));
    assert.equal(await page.locator('.finding').count(), 0);
    await visit(page, `#/card/${scene.uuid}`);
    await assertShows(page.locator('main'), 'It is now n2 GPU 3');
  },
);

pageTest(
  'every test of a real card is drawn, with its lesson',
  `${scene.real}#/node/${scene.realHost}/gpu/0`,
  async (page) => {
    const [drawn, data] = await page.evaluate(() => [
      [...document.querySelectorAll('.grid [data-tip], .grid .lesson')]
        .map((one) => `${one.dataset.tip} ${one.textContent}`)
        .join('\n'),
      JSON.parse(document.getElementById('data').textContent),
    ]);
    const { results } = data.details[0].gpus[0];
    const absent = data.tests.filter(
      ({ name, explanation, axis }) =>
        results[name] && !axis && !drawn.includes(name) && !drawn.includes(explanation),
    );
    assert.deepEqual(
      absent.map(({ name }) => name),
      [],
    );
    assert.equal(
      await box(page, 'Timeline').locator('.span').count(),
      results['overlap.timeline'].values.length / 2,
    );
    assert.equal(await box(page, 'Transfer size').locator('.series').count(), 2);
    assert.equal(
      await box(page, 'Latency hiding').locator('circle').count(),
      results['pattern.warps'].values.length,
    );
    assert.equal(await page.locator('.banner.simulated').count(), 0);

    await box(page, 'Strided reads').locator('.hover').nth(1).hover();
    const predicted = Math.round(results['memory.read'].median / 2).toLocaleString('en-US');
    await assertShows(page.locator('#tip'), 'stride in words: 2', `predicted: ${predicted} GB/s`);
    const measured = Math.round(results['pattern.stride.2'].median).toLocaleString('en-US');
    assert.equal(
      await box(page, 'Strided reads').locator('.series text').nth(1).textContent(),
      measured,
    );
  },
);

pageTest(
  'a node shows its GPUs and pairs, and a silent one says so',
  `${scene.served}#/node/n2`,
  async (page) => {
    assert.equal((await listedGpus(page)).length, 8);
    assert.equal(await page.locator('.matrix td[data-tip]').count(), 56);
    await choose(page, 'pair', 'peer.read');
    assert.equal(await page.getAttribute('.matrix', 'aria-label'), 'peer.read in GB/s');
    await assertShows(box(page, 'Facts'), 'Where GPU 3 differs');

    await visit(page, '#/node/n6');
    await assertShows(page.locator('main'), 'silent', 'node_silent');
    for (const hash of ['#/node/n9', '#/node/n2/gpu/8', '#/%', '#/?run=none']) {
      await visit(page, hash);
      assert.equal(await page.innerText('h1'), 'Not found');
    }
  },
  { refusals: [404] },
);
