"""Standing between an MCP client and its server, where a call of a tool is the effect."""
