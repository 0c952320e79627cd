// What is to be said about the server itself, above whichever view is on screen.
import { connection } from '../core/connection.js';
import { byId, el } from '../core/dom.js';
import { utc } from '../core/format.js';
import { patch } from '../core/patch.js';
import { banner } from './banners.js';
import { badge } from './verdict.js';

/** @param {LiveRun} run */
function endNotice({ state, verdict = 'unknown', report, error }) {
  if (state === 'failed')
    return banner('Failed', `The run ended without a verdict: ${error}. Its server has stopped.`);
  return banner(
    'Finished',
    ['The run has ended with the verdict ', badge(verdict), '. Its server has stopped. '],
    report ? ['The whole report is now in ', el('code', '', report)] : 'No report was stored.',
  );
}

export function drawNotices() {
  const { status, ended, outage, recoveredAt } = connection;
  patch(byId('notices'), [
    ended && endNotice(ended),
    outage &&
      banner(
        'Offline',
        `Since ${utc(outage.since)} ${outage.reason}, so this view may be out of date. `,
        'It will recover by itself when the server is back.',
      ),
    recoveredAt && banner('Online', 'The server answers again, and this view is current.'),
    status?.store_readable === false &&
      banner(
        'Store',
        'The server cannot read its store. This is the last state that it could read.',
      ),
    status?.policy_error &&
      banner(
        'Policy',
        `The policy file is not valid now, so its last good version judges: ${status.policy_error}`,
      ),
  ]);
}
