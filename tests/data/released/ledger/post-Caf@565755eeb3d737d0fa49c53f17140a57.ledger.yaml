version: 1
slug: "post-Caf@565755eeb3d737d0fa49c53f17140a57"
key: "post/Café, ☕"
state: "done"
remoteId: "Café ☕"
createdAt: "2026-12-26T11:24:18Z"
attempt: 1
attemptId: "c02534acb73ca6615f6bd9f9cca525f6"
program: "sh"
fingerprint: "sha256:3c325a1438072cfd2eaf20ab19ea681196caff927948013bf437ad33c9582ff0"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:18Z"
endedAt: "2026-12-26T11:24:18.352Z"
ending: "exited 0"
exit: 0
settle: 5.0
output: "Café ☕\n"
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
# seal v1 done dff946a4
