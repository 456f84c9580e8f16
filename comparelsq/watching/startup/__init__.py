"""The folder that a watched interpreter has first on its path as it starts."""
