version: 1
slug: "resolved-not-done"
key: "resolved-not-done"
state: "cleared"
attempt: 1
attemptId: "2d1ab2a31c1230a400f2eb3feb7003a2"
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
  what: "resolved as not done"
  host: "build-1"
  user: "deploy"
# seal v1 cleared 7a014396
