version: 1
slug: "rescued"
key: "rescued"
state: "attempting"
attempt: 1
attemptId: "af93f9cbdc31b96e6c86bc3d154cdd4e"
program: "order"
fingerprint: "sha256:6502002dae66dd551233156e2de98f4a3cd57ed81e95f7e2a36223abbfe2c6a7"
host: "build-1"
user: "deploy"
startedAt: "2026-12-26T11:24:25Z"
settle: 5.0
history:
- when: "2026-12-26T11:24:25Z"
  what: "started"
  host: "build-1"
  user: "deploy"
# seal v1 attempting 7649ba05
