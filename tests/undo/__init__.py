"""Tests of --record, changes, undo and runs."""
