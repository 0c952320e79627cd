// Starts the Chromium that $CHROMIUM names, and tells when the page has settled.
import { chromium } from 'playwright-core';

export function launchChromium() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ['--disable-gpu', '--disable-quic'],
  });
}

/** Waits until the view that the address names is drawn, with its charts. */
export async function settled(page) {
  await page.waitForFunction(
    () => document.querySelector('main:not([aria-busy])')?.dataset.address === location.hash,
    null,
    { polling: 10 },
  );
}
