// Usage: node first-view.js URL
// Prints, as JSON, what the first view costs a browser with an empty cache, and what a redraw does.
import { launchChromium, settled } from './chromium.js';

async function measure(browser, url) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  const page = await context.newPage();
  await page.goto(url);
  await page.waitForSelector('#heat');
  await settled(page);
  const first = await page.evaluate(() => ({
    first_view_s: performance.now() / 1000,
    bytes: performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0),
  }));
  await page.evaluate(() => {
    performance.mark('redraw');
    location.assign('#/?color=memory.read&sort=host.h2d');
  });
  await settled(page);
  const redraw_s = await page.evaluate(
    () => performance.measure('redraw', 'redraw').duration / 1000,
  );
  await context.close();
  return { ...first, redraw_s };
}

const browser = await launchChromium();
const samples = [];
for (let i = 0; i < 5; i++) samples.push(await measure(browser, process.argv[2]));
await browser.close();
console.log(JSON.stringify(samples));
