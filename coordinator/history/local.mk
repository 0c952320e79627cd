EXTRA_DIST += tests/e2e/records.py
