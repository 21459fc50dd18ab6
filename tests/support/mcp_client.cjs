// As mcp_client.py, on the official TypeScript SDK.
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const [mode, rounds, command, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "test", version: "1" },
  {
    capabilities: { sampling: {} },
    versionNegotiation: { mode: mode === "legacy" ? mode : { pin: mode } },
  },
);
client.setRequestHandler("sampling/createMessage", ({ params }) => ({
  role: "assistant",
  model: "none",
  content: { type: "text", text: `about ${params.messages[0].content.text}` },
}));

async function call([name, given]) {
  const progress = [];
  try {
    const onprogress = (note) => progress.push(note.progress);
    const result = await client.callTool({ name, arguments: given }, { onprogress });
    const texts = result.content.map((block) => block.text);
    return { texts, value: result.structuredContent ?? null, isError: !!result.isError, progress };
  } catch (error) {
    return { failure: String(error) };
  }
}

(async () => {
  await client.connect(new StdioClientTransport({ command, args }));
  await client.listTools(); // from which it learns the output schemas, and then enforces them
  for (const calls of JSON.parse(rounds)) {
    for (const result of await Promise.all(calls.map(call))) console.log(JSON.stringify(result));
  }
  await client.close();
})();
