"""Choosing what to click, and the page to click it in."""
