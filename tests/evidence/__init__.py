"""Tests that the Linux sandbox keeps its promises; docs/security.md describes them."""
