version: 1
slug: "own-fields"
key: "own-fields"
state: "failed"
attempt: 2
attemptId: "623ce0f39786a3be6e79193725bcd412"
program: "false"
fingerprint: "sha256:ee11a8f62c3bb4555324daed21e39badf5aa248e61e752bba62497fc162008a6"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:18Z"
endedAt: "2026-12-26T11:24:18.932Z"
ending: "exited 1"
exit: 1
settle: 0.0
output: ""
history:
- when: "2026-12-26T11:24:18Z"
  what: "started"
  host: "build-1"
  user: "deploy"
- when: "2026-12-26T11:24:18Z"
  what: "exited 1"
  host: "build-1"
  user: "deploy"
  exit: 1
- when: "2026-12-26T11:24:18Z"
  what: "started"
  host: "build-1"
  user: "deploy"
- when: "2026-12-26T11:24:18Z"
  what: "exited 1"
  host: "build-1"
  user: "deploy"
  exit: 1
ticket: "0089"
owners:
- "billing"
- "on call"
# seal v1 failed a2556094
