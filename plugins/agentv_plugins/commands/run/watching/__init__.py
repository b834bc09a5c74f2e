"""Runs suites again whenever a file that they rest on is saved."""
