# A rescue copy for the ledger /var/lib/idemrun
version: 1
slug: "rescued"
key: "rescued"
state: "done"
remoteId: "order-31"
createdAt: "2026-12-26T11:24:25Z"
attempt: 1
attemptId: "af93f9cbdc31b96e6c86bc3d154cdd4e"
program: "order"
fingerprint: "sha256:6502002dae66dd551233156e2de98f4a3cd57ed81e95f7e2a36223abbfe2c6a7"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:25Z"
endedAt: "2026-12-26T11:24:25.035Z"
ending: "exited 0"
exit: 0
settle: 5.0
output: "order-31\n"
history:
- when: "2026-12-26T11:24:25Z"
  what: "started"
  host: "build-1"
  user: "deploy"
- when: "2026-12-26T11:24:25Z"
  what: "exited 0"
  host: "build-1"
  user: "deploy"
  exit: 0
# seal v1 done 314e13c0
