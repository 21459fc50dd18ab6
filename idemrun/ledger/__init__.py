"""Where records are kept. `places` opens a ledger, and `door` is all that the engine sees of it."""
