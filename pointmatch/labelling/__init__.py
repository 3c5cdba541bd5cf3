"""Choosing what to click."""
