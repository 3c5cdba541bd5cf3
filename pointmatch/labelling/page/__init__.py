"""The page of `pl label`. Only `server`, `panel`, `stage` and `tab` know viser."""
