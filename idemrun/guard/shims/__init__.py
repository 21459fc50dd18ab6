"""Standing in for programs: what goes first on PATH, and how it stays there."""
