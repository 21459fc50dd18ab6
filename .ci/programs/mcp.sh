# `mcp-node` is a node that can load MCP's TypeScript client.
from_npm mcp @modelcontextprotocol/client@2.6.0
printf '#!/bin/sh\nNODE_PATH=%q exec node "$@"\n' "$tools/mcp/node_modules" |
    install /dev/stdin "$tools/bin/mcp-node"
# The bridge from stdio to a server that is reached over HTTP.
from_npm mcp-remote mcp-remote@0.18.3
on_path mcp-remote/node_modules/.bin/mcp-remote
