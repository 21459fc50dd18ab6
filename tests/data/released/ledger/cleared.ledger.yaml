version: 1
slug: "cleared"
key: "cleared"
state: "cleared"
attempt: 1
attemptId: "8cfbc9640522ccab183ae7231547cae4"
program: "sh"
fingerprint: "sha256:060ad2d0f04fe88c9e7c53e8cd1ad872b1280e00b01d4b90a3a460b1b24eac6e"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:18Z"
endedAt: "2026-12-26T11:24:18.131Z"
ending: "exited 7"
exit: 7
settle: 5.0
output: ""
history:
- when: "2026-12-26T11:24:18Z"
  what: "started"
  host: "build-1"
  user: "deploy"
- when: "2026-12-26T11:24:18Z"
  what: "exited 7"
  host: "build-1"
  user: "deploy"
  exit: 7
# seal v1 cleared b1255055
