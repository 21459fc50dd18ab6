version: 1
slug: "resolved"
key: "resolved"
state: "done"
remoteId: "inv-12"
createdAt: "2026-12-26T11:24:19Z"
attempt: 1
attemptId: "02a2a7f995f62c322e5b8c8775c4ba56"
program: "false"
fingerprint: "sha256:ee11a8f62c3bb4555324daed21e39badf5aa248e61e752bba62497fc162008a6"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:19Z"
endedAt: "2026-12-26T11:24:19.060Z"
ending: "exited 1"
exit: 1
settle: 5.0
history:
- when: "2026-12-26T11:24:19Z"
  what: "started"
  host: "build-1"
  user: "deploy"
- when: "2026-12-26T11:24:19Z"
  what: "exited 1"
  host: "build-1"
  user: "deploy"
  exit: 1
- when: "2026-12-26T11:24:19Z"
  what: "resolved as done"
  host: "build-1"
  user: "deploy"
  note: "Seen in the log"
# seal v1 done eb49ea38
