// The page beside a real run, and beside a server that stops, restarts or gets into trouble.
import assert from 'node:assert/strict';
import { access, mkdir, rename, writeFile } from 'node:fs/promises';
import { assertShows, awaitNews, follow, pageTest, scene, startServer, visit } from './harness.js';

const startRun = () =>
  startServer(
    [
      ...'run --simulate 3x4 --suite quick --fault sim2:3=pcie_width'.split(' '),
      ...'--store watched --listen 127.0.0.1:0'.split(' '),
    ],
    { FLEETBW_SIM_DELAY_MS: '200' },
  );

/** Runs in the page: notes each state that it shows. */
function recordStates() {
  window.states = [];
  const note = () =>
    window.states.push({
      title: document.querySelector('h1').innerText,
      ok: parseInt(document.querySelector('#count-ok .big')?.innerText),
      pending: document.querySelector('#count-pending') !== null,
      progress: document.querySelector('.progress')?.innerText,
    });
  new MutationObserver(note).observe(document.querySelector('main'), {
    subtree: true,
    childList: true,
    characterData: true,
  });
  note();
}

pageTest(
  'a live run shows its progress, and ends on the verdict and the report’s place',
  startRun,
  async (page, run) => {
    await page.evaluate(recordStates);
    await awaitNews(page.locator('.progress', { hasText: /^[1-9]\d?% · 0 of 3/ }));
    await page.locator('.banner.finished').waitFor();
    assert.deepEqual(await run.ended, [2, null]);
    assert.match(run.output, /^CRITICAL/m);

    assert.equal(await page.innerText('h1'), '1 of 12 GPUs needs attention');
    await assertShows(page.locator('.banner.finished'), 'critical');
    await access(await page.innerText('.banner.finished code'));
    assert.equal(await page.locator('progress, .banner.offline, #count-pending').count(), 0);
    const states = await page.evaluate(() => window.states);
    assert.ok(
      states.every(({ title }) => !/healthy|no verdict/.test(title)),
      JSON.stringify(states),
    );
    const unfinished = states.filter(({ progress }) => /^\d\d?% · 0 of 3/.test(progress));
    assert.ok(
      unfinished.some(({ pending, ok }) => pending && ok === 0),
      JSON.stringify(states),
    );

    await follow(page.getByRole('link', { name: 'sim2 GPU 3', exact: true }));
    await assertShows(page.locator('main'), 'pcie_width', 'Unlike its peers', 'Copy ticket');
  },
  { refusals: [0] },
);

const serve = (address, ...more) =>
  startServer(['serve', '--store', 'store', '--listen', address, ...more]);

pageTest(
  'every view recovers from an outage by itself, and a new token leads to the form',
  () => serve('127.0.0.1:0'),
  async (page, server) => {
    const { host } = new URL(server.url);
    await server.stop();
    await awaitNews(page.locator('.banner.offline'));
    await assertShows(page.locator('#notices'), 'the server does not answer', 'recover by itself');
    assert.match(await page.innerText('h1'), /need attention/);
    await visit(page, '#/node/n2');
    assert.equal(await page.innerText('h1'), 'Waiting for the server');

    const again = await serve(host);
    await page.locator('h1', { hasText: 'n2' }).waitFor();
    assert.equal(await page.locator('#notices .banner').getAttribute('class'), 'banner online');

    await again.stop();
    await serve(host, '--token-file', 'token');
    await awaitNews(page.locator('#token'));
    await page.fill('#token', scene.token);
    await follow(page.getByRole('button', { name: 'Open' }));
    assert.equal(await page.innerText('h1'), 'n2');
  },
  { refusals: [0, 401] },
);

async function serveFragile() {
  await mkdir('fragile/runs/20260101-000000.000-0000', { recursive: true });
  await writeFile('fragile.json', '{}');
  return startServer('serve --store fragile --policy fragile.json --listen 127.0.0.1:0'.split(' '));
}

pageTest(
  'a bad policy and an unreadable store are said in plain words',
  serveFragile,
  async (page) => {
    await writeFile('fragile.json', '{"waivers": 1}');
    await awaitNews(page.locator('.banner.policy', { hasText: 'last good version' }));
    await rename('fragile', 'moved');
    await awaitNews(page.locator('.banner.store', { hasText: 'cannot read its store' }));
  },
  { refusals: [500] },
);
