version: 1
slug: "attempting"
key: "attempting"
state: "attempting"
attempt: 1
attemptId: "38c21030a9adcbd5c9769365225cd795"
program: "deploy"
fingerprint: "sha256:cf0b4cd29e3fbe932ddaaa2c25513d9e781651ff536f032504521878b4fad7bb"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:18Z"
settle: 5.0
history:
- when: "2026-12-26T11:24:18Z"
  what: "started"
  host: "build-1"
  user: "deploy"
# seal v1 attempting 763dfa8a
