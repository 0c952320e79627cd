// Run by tests/e2e/test_page.py, in one process so that the tests share a browser.
import './access.js';
import './age.js';
import './burn-in.js';
import './culprit.js';
import './detail.js';
import './files.js';
import './fleet.js';
import './layout.js';
import './live.js';
import './logic.js';
import './network.js';
import './place.js';
import './runs.js';
