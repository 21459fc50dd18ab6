version: 1
slug: "failed"
key: "failed"
state: "failed"
remoteId: "half"
attempt: 1
attemptId: "ca25d1463270ec145e9e4a4c119217f6"
program: "sh"
fingerprint: "sha256:065c5619eebd12389e97854246b3942dde04bbebe7a3a7579ea0956585c6d697"
note: "Ask billing"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:17Z"
endedAt: "2026-12-26T11:24:18.001Z"
ending: "exited 3"
exit: 3
settle: 5.0
output: "half\n"
history:
- when: "2026-12-26T11:24:17Z"
  what: "started"
  host: "build-1"
  user: "deploy"
- when: "2026-12-26T11:24:18Z"
  what: "exited 3"
  host: "build-1"
  user: "deploy"
  exit: 3
# seal v1 failed b37eab00
