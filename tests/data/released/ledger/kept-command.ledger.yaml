version: 1
slug: "kept-command"
key: "kept-command"
state: "done"
remoteId: "two words  it's \"quoted\""
createdAt: "2026-12-26T11:24:18Z"
attempt: 1
attemptId: "cd9dd51222e6214289d5c175f004dcc6"
program: "echo"
fingerprint: "sha256:e9defc23f7b03668ee704123e10e1eeebc2597a11da7a545dfdaf6a06f20607c"
command:
- "echo"
- "two words"
- ""
- "it's \"quoted\""
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:18Z"
endedAt: "2026-12-26T11:24:18.565Z"
ending: "exited 0"
exit: 0
settle: 5.0
output: "two words  it's \"quoted\"\n"
history:
- when: "2026-12-26T11:24:18Z"
  what: "started"
  host: "build-1"
  user: "deploy"
- when: "2026-12-26T11:24:18Z"
  what: "exited 0"
  host: "build-1"
  user: "deploy"
  exit: 0
# seal v1 done fd9f03d3
