// report.html, opened from disk.
import assert from 'node:assert/strict';
import { assertShows, box, clipboard, follow, pageTest, scene, visit } from './harness.js';

pageTest('markup in a host name, a model or a reason stays text', scene.hostile, async (page) => {
  const { markup } = scene;
  const assertInert = async () => {
    await assertShows(page.locator('main'), `host${markup}`, `model${markup}`, `reason${markup}`);
    assert.equal(await page.locator('main img, main script').count(), 0);
  };
  await assertInert();
  await follow(page.locator('#count-critical'));
  assert.equal(await page.inputValue('#hosts'), '');
  await assertShows(page.locator('.host-note'), '1 unsafe name');
  await follow(page.locator('.finding .place a').last());
  await assertInert();
  await follow(page.locator('.tabs a').first());
  await assertInert();
  assert.equal(await page.title(), `host${markup} · fleetbw`);
});

pageTest(
  'without JavaScript, markup stays text too',
  scene.hostile,
  async (page) => {
    await assertShows(page.locator('pre'), 'gpu_failed', '</noscript>', '&amp;');
    assert.equal(await page.locator('img').count(), 0);
  },
  { scripts: false },
);

pageTest(
  'the file of a large fleet details flagged nodes only, and says so',
  scene.large,
  async (page) => {
    await assertShows(page.locator('.limits'), 'full detail for 1 node of 20');
    assert.deepEqual(await page.locator('#nav a').allInnerTexts(), ['Fleet', 'Tests']);
    await follow(page.getByRole('link', { name: 'n7 GPU 0', exact: true }));
    await assertShows(box(page, 'Facts'), 'row_remap_pending');
    await page.click('#ticket');
    assert.match(await clipboard(page), /row_remap_pending/);
    await visit(page, '#/node/n8/gpu/0');
    await assertShows(page.locator('main'), 'Abridged', 'memory.read', 'of the pin rate');
    await follow(page.locator('.heading a'));
    await assertShows(page.locator('main'), 'Simulated', 'It is now n8 GPU 0');
  },
);

pageTest('among hundreds of flagged GPUs, each has its shape', scene.flagged, async (page) => {
  assert.equal((await page.getAttribute('#heat .shapes.critical', 'd')).match(/M/g).length, 408);
});

pageTest('figures that are absent or zero break no view', scene.sparse, async (page) => {
  const paths = ['bare', 'blank', 'passive', 'zero'].flatMap((host) => [
    `node/${host}`,
    `node/${host}/gpu/0`,
  ]);
  for (const path of ['', '?color=memory.read', 'network', 'burn-in', ...paths]) {
    await visit(page, `#/${path}`);
    assert.doesNotMatch(
      await page.innerText('main'),
      /could not be shown|Not found|NaN|undefined|Infinity|∞/,
      path,
    );
  }
});

pageTest('a saved report goes stale at its limit, unless waived', scene.monthly, async (page) => {
  const own = await page.context().browser().newPage(); // A tab's clock cannot be set back.
  for (const days of [29, 31]) {
    await own.clock.setFixedTime(Date.now() + days * 86400e3);
    await own.goto(page.url());
    await own.locator('.heading', { hasText: `measured ${days} days ago` }).waitFor();
    assert.equal(await own.locator('.banner.stale').count(), days < 30 ? 0 : 1);
  }
  await own.close();
});

pageTest('one GPU’s waiver does not hide that another is stale', scene.partlyAged, async (page) => {
  await assertShows(page.locator('.banner.stale'), 'The data of 1 node is old', '40 days ago');
});

pageTest('a report that was saved during a run says so', scene.savedMidRun, async (page) => {
  await assertShows(page.locator('.banner.measuring'), 'was under way when this report was saved');
  assert.equal(await page.locator('progress').count(), 0);
});
