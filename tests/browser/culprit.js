// Finding the culprit: shades, order, search, links, tickets and the hosts to drain.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import {
  assertShows,
  box,
  clipboard,
  follow,
  listedGpus,
  pageTest,
  scene,
  visit,
} from './harness.js';

const { old, missing, failed } = scene.cards;

function fleetbw(...args) {
  return spawnSync(scene.fleetbw, [...args, '--store', 'past', '--policy', 'policy.json'], {
    encoding: 'utf8',
    env: { ...process.env, PATH: `${process.cwd()}/bin:${process.env.PATH}` },
  }).stdout;
}

pageTest(
  'a node’s pairs are shaded against the fleet’s and marked, also if all are slow',
  `${scene.odd}#/node/gpu-hall2-rack01-node01.cluster.example.org`,
  async (page) => {
    assert.equal(await page.locator('.matrix .loss40 .icon').count(), 2);
    await visit(page, '#/node/pairs');
    assert.equal(await page.locator('.matrix .loss40 .icon').count(), 6);
    await visit(page, '#/node/gpu-hall2-rack01-node02.cluster.example.org');
    assert.equal(await page.locator('.matrix .even').count(), 2);
    assert.equal(await page.locator('.matrix .icon').count(), 0);
  },
);

pageTest(
  'GPUs without peers show no loss, and those that are all slow alike do',
  `${scene.odd}#/node/lone/gpu/0`,
  async (page) => {
    assert.equal(await page.locator('.tile .delta').count(), 0);
    await visit(page, '#/?q=lone&color=host.h2d');
    assert.equal(await page.locator('.delta, .cells[class*=loss]').count(), 0);
    await visit(page, '#/node/lone');
    assert.equal(await page.locator('.matrix td.blank').count(), 2);
    await visit(page, '#/?code=clock_low&color=memory.write');
    assert.equal((await page.getAttribute('#heat .cells.loss25', 'd')).match(/M/g).length, 3);

    await visit(page, '#/');
    const column = await page.locator('#heat text.middle', { hasText: '3' }).boundingBox();
    const mark = await page.locator('#heat .glyph.warning').last().boundingBox();
    assert.ok(Math.abs(column.x - mark.x) < 8, 'a GPU stands under its own index');
  },
);

pageTest(
  'greater losses come first and look worse, and a key goes to each',
  `${scene.past}#/?color=memory.read`,
  async (page) => {
    const slow = page.locator('.finding', { hasText: 'memory_slow' }).locator('.place');
    assert.deepEqual(await slow.allInnerTexts(), ['n7 GPU 3', 'n6 GPU 0', 'n9 GPU 2']);
    for (const shade of ['loss60', 'loss40', 'loss12'])
      assert.equal((await page.getAttribute(`#heat .cells.${shade}`, 'd')).match(/M/g).length, 1);

    const reached = [];
    for (const key of 'nnnnnnnnp') {
      await page.keyboard.press(key);
      reached.push(
        /^(\w+) GPU (\d)/
          .exec(await page.innerText('#tip'))
          .slice(1)
          .join(':'),
      );
    }
    assert.equal(reached.join(' '), 'n1:0 n2:1 n4:0 n6:0 n7:3 n9:2 n10:0 n1:0 n10:0');
  },
);

pageTest('a host’s label in the heat map shows no cell’s tooltip', scene.past, async (page) => {
  const label = page.locator('#heat text', { hasText: /^n2$/ });
  await label.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await label.boundingBox();
  await page.mouse.move(x + width + 10, y + height / 2);
  await assertShows(page.locator('#tip'), 'n2 GPU 0');
  await page.mouse.move(x + width / 2, y + height / 2);
  assert.ok(await page.isHidden('#tip'));
});

pageTest(
  'a search finds a GPU by its place or serial, also after it has left',
  scene.past,
  async (page) => {
    for (const text of ['n1 GPU 0', 'n1:0', 'n1 gpu0', failed.serial, failed.uuid.slice(4, 12)]) {
      await visit(page, `#/?q=${encodeURIComponent(text)}`);
      assert.deepEqual(await listedGpus(page), ['n1 GPU 0'], text);
    }
    await visit(page, '#/?q=n[1-2]:0');
    assert.deepEqual((await listedGpus(page)).sort(), ['n1 GPU 0', 'n2 GPU 0']);
    for (const text of [old.serial, old.uuid]) {
      await visit(page, `#/?q=${text}`);
      await follow(box(page, 'Cards that have left').getByRole('link'));
      await assertShows(page.locator('main'), `Card ${old.serial}`, 'last seen in n3');
    }
  },
);

pageTest('“ecc” finds the finding and not a UUID', `${scene.odd}#/?q=ecc`, async (page) => {
  assert.deepEqual(await listedGpus(page), ['gpu-hall2-rack02-node01.cluster.example.org GPU 1']);
});

pageTest(
  'swaps and missing cards lead to the card, and tests to their explanation',
  `${scene.past}#/node/n3`,
  async (page) => {
    await follow(page.locator('.finding').getByRole('link', { name: old.uuid }).first());
    assert.equal(await page.innerText('h1'), `Card ${old.serial}`);
    await visit(page, '#/node/n4');
    await follow(box(page, 'Cards that have left').getByRole('link'));
    assert.equal(await page.innerText('h1'), `Card ${missing.serial}`);
    await visit(page, '#/node/n7/gpu/3');
    await follow(page.getByRole('link', { name: 'overlap.efficiency' }).first());
    await assertShows(page.locator('#chosen'), 'overlap.efficiency', 'slowest stage');
    const { y } = await page.locator('#chosen').boundingBox();
    assert.ok(y > 0 && y < 900);
  },
);

pageTest(
  '“Copy ticket” gives the text of report --gpu',
  `${scene.past}#/node/n1/gpu/0`,
  async (page) => {
    await assertShows(page.locator('.heading'), `serial ${failed.serial}`);
    await page.click('#ticket');
    assert.equal(await clipboard(page), fleetbw('report', '--gpu', failed.uuid));
    assert.equal(await page.textContent('#announcer'), 'Copied');
  },
);

pageTest(
  'the hosts to drain are those of fleetbw drain, and a waiver is no alarm',
  scene.past,
  async (page) => {
    const drained = fleetbw('drain', '--max-percent', '100').match(/(?<=nodename=)\S+/gi);
    await page.click('#copy');
    await visit(page, `#/?q=${await clipboard(page)}`);
    assert.deepEqual(
      [...new Set((await listedGpus(page)).map((name) => name.split(' ')[0]))].sort(),
      drained.sort(),
    );

    await visit(page, '#/?verdict=ok');
    assert.equal(await page.inputValue('#hosts'), 'n[3,5,8]');
    await visit(page, '#/?q=nowhere');
    assert.ok(await page.isDisabled('#copy'));

    await visit(page, '#/node/n6/gpu/2');
    await assertShows(page.locator('.finding'), 'waived', 'the part is ordered');
    assert.equal(await page.locator('.finding.critical, .finding .critical').count(), 0);
  },
);
