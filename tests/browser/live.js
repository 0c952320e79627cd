// The page beside a real run, and beside a server that stops, restarts or gets into trouble.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { constants, openSync, readSync, writeSync } from 'node:fs';
import { access, mkdir, rename, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import {
  assertShows,
  awaitNews,
  follow,
  listedGpus,
  pageTest,
  scene,
  startServer,
  visit,
} from './harness.js';

/**
 * A pipe with room for a dozen lines. A simulated GPU writes a line there for each test, so a run
 * stops early in every node, however slow or fast the machine is, until the result is called.
 */
function nearlyFullPipe(path) {
  execFileSync('mkfifo', [path]);
  const pipe = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
  const filler = Buffer.alloc(4 << 20);
  const drain = () => readSync(pipe, filler);
  const capacity = writeSync(pipe, filler);
  drain();
  writeSync(pipe, filler, 0, capacity - 800);
  return drain;
}

async function startRun(store, ...more) {
  const trace = resolve(`${store}.trace`);
  const release = nearlyFullPipe(trace);
  const run = await startServer(
    [
      ...'run --simulate 3x4 --suite quick --fault sim2:3=pcie_width'.split(' '),
      ...['--store', store, '--listen', '127.0.0.1:0', ...more],
    ],
    { FLEETBW_SIM_TRACE: trace },
  );
  return Object.assign(run, { release });
}

/** Runs in the page: notes each heading that it shows. */
function recordTitles() {
  window.titles = [];
  const note = () => window.titles.push(document.querySelector('h1').innerText);
  new MutationObserver(note).observe(document.querySelector('main'), {
    subtree: true,
    childList: true,
    characterData: true,
  });
  note();
}

pageTest(
  'a live run shows its progress, and ends on the verdict and the report’s place',
  () => startRun('watched'),
  async (page, run) => {
    await page.evaluate(recordTitles);
    await awaitNews(page.locator('.progress', { hasText: /^[1-9]\d?% · 0 of 3/ }));
    await awaitNews(page.locator('#count-pending'));
    assert.equal(parseInt(await page.innerText('#count-ok .big')), 0);
    run.release();
    await page.locator('.banner.finished').waitFor();
    assert.deepEqual(await run.ended, [2, null]);
    assert.match(run.output, /^CRITICAL/m);

    assert.equal(await page.innerText('h1'), '1 of 12 GPUs needs attention');
    await assertShows(page.locator('.banner.finished'), 'critical');
    await access(await page.innerText('.banner.finished code'));
    assert.equal(await page.locator('progress, .banner.offline, #count-pending').count(), 0);
    assert.doesNotMatch(await page.evaluate(() => window.titles.join('\n')), /healthy|no verdict/);

    await follow(page.getByRole('link', { name: 'sim2 GPU 3', exact: true }));
    await assertShows(page.locator('main'), 'pcie_width', 'Unlike its peers', 'Copy ticket');
    for (const [view, text] of [
      ['#/network', 'ports'],
      ['#/runs', 'critical'],
      ['#/', '1 of 12 GPUs needs attention'],
    ]) {
      await visit(page, view);
      await assertShows(page.locator('main'), text);
      assert.equal(await page.locator('progress, #count-pending').count(), 0);
    }
  },
  { refusals: [0] },
);

pageTest(
  'a fleet that was healthy is pending while it is measured again',
  () => startServer('serve --store healthy --listen 127.0.0.1:0'.split(' ')),
  async (page) => {
    assert.equal(await page.innerText('h1'), 'All 16 GPUs are healthy');
    await page.focus('#heat');
    for (const way of ['Down', 'Right', 'Right', 'Right']) await page.keyboard.press(`Arrow${way}`);
    await assertShows(page.locator('#tip'), 'sim2 GPU 3: ok');

    const run = await startRun('healthy', '--fault', 'sim3=driver_error');
    await awaitNews(page.locator('.progress', { hasText: '1 of 3 nodes done' }));
    await awaitNews(page.locator('.finding', { hasText: 'driver_error' }));
    assert.equal(parseInt(await page.innerText('#count-pending .big')), 8);
    await assertShows(page.locator('#tip'), 'sim2 GPU 3: pending');
    assert.equal(parseInt(await page.innerText('#count-ok .big')), 4);
    run.release();
    await awaitNews(page.locator('h1', { hasText: /attention$/ }));
    await assertShows(page.locator('#tip'), 'sim2 GPU 3: critical');
    assert.equal(await page.locator('#count-pending').count(), 0);
  },
);

pageTest(
  'a node is pending until its record is finished, with or without a load',
  () => startServer('serve --store again --listen 127.0.0.1:0'.split(' ')),
  async (page) => {
    assert.equal(await page.innerText('h1'), 'Measuring: no fault so far');
    await assertShows(page.locator('main'), 'None so far');
    await follow(page.locator('#count-pending'));
    assert.deepEqual(await listedGpus(page), ['n1 GPU 0', 'n4 GPU 0']);
    await visit(page, '#/network');
    assert.equal(parseInt(await page.innerText('#count-pending .big')), 4);
    await visit(page, `#/card/${scene.cards.failed.uuid}`);
    await assertShows(page.locator('main'), 'It is now n1 GPU 0');
    assert.deepEqual(await page.locator('main .banner strong').allTextContents(), [
      'Simulated',
      'Measuring',
    ]);
    assert.equal(await page.locator('.heading .pending').count(), 1);
  },
);

pageTest(
  'nodes stay pending when the list of runs hears of the end before the report does',
  () => startServer('serve --store again --listen 127.0.0.1:0'.split(' ')),
  async (page, { url }) => {
    const runs = await (await fetch(new URL('api/v1/runs?verdicts=false', url))).json();
    const json = runs.map((run) => ({ ...run, state: 'complete' }));
    await page.route(new URL('api/v1/runs*', url).href, (route) => route.fulfill({ json }));
    await page.reload();
    await page.locator('.banner', { hasText: 'its last results are being judged' }).waitFor();
    assert.equal(await page.innerText('h1'), 'Measuring: no fault so far');
    assert.equal(parseInt(await page.innerText('#count-pending .big')), 2);
  },
);

const serve = (address, ...more) =>
  startServer(['serve', '--store', 'store', '--listen', address, ...more]);

pageTest(
  'every view recovers from an outage by itself, and a new token leads to the form',
  // An address of its own, so that no other test takes the port during the outage.
  () => serve('127.0.0.14:0'),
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
