"""Tests that the Linux sandbox keeps its promises; docs/evidence.md describes them."""
