"""Judge a fit that already exists. A watched script imports parts of this package, so this file imports nothing."""
