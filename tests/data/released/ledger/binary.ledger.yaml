version: 1
slug: "binary"
key: "binary"
state: "done"
remoteId: "id-9"
createdAt: "2026-12-26T11:24:18Z"
attempt: 1
attemptId: "b16574e59751565e15a48e6844479805"
program: "sh"
fingerprint: "sha256:11bb21a4dd11663118662a164668496d2b142fd1160753d74462a0418f92d635"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:18Z"
endedAt: "2026-12-26T11:24:18.458Z"
ending: "exited 0"
exit: 0
settle: 5.0
outputBase64: "AP8NCmlkLTkK"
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
# seal v1 done adcda335
