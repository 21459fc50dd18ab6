version: 1
slug: "done"
key: "done"
state: "done"
remoteId: "0089"
createdAt: "2026-12-26T11:24:17Z"
attempt: 1
attemptId: "19d4d9daf4ab49f6ae89ce6cbd5ebc54"
program: "sh"
fingerprint: "sha256:add2fed774ef0bd03725ef050a5d57bf434f81a1e4c4b09887a20cc20872b18c"
note: "The weekly post"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:17Z"
endedAt: "2026-12-26T11:24:17.907Z"
ending: "exited 0"
exit: 0
settle: 5.0
output: "Posted\n0089\n"
history:
- when: "2026-12-26T11:24:17Z"
  what: "started"
  host: "build-1"
  user: "deploy"
- when: "2026-12-26T11:24:17Z"
  what: "exited 0"
  host: "build-1"
  user: "deploy"
  exit: 0
# seal v1 done 7a355f1c
