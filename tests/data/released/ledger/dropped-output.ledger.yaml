version: 1
slug: "dropped-output"
key: "dropped-output"
state: "done"
remoteId: ""
createdAt: "2026-12-26T11:24:18Z"
attempt: 1
attemptId: "2f5199d8a7c2931cfef32837bcd739f9"
program: "sh"
fingerprint: "sha256:30e4a7382396da8f6560be8bca39280fb5b523f8963aeba83ac0fa788a799f98"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:18Z"
endedAt: "2026-12-26T11:24:18.678Z"
ending: "exited 0"
exit: 0
settle: 5.0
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
# seal v1 done ebf285f3
