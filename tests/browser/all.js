// Run by tests/e2e/test_page.py, in one process so that the tests share a browser.
import './access.js';
import './detail.js';
import './files.js';
import './fleet.js';
import './logic.js';
import './runs.js';
