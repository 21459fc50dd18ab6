version: 1
slug: "found-by-check"
key: "found-by-check"
state: "done"
remoteId: "pr-7"
createdAt: "2026-12-26T11:24:19Z"
attempt: 0
program: "false"
fingerprint: "sha256:ee11a8f62c3bb4555324daed21e39badf5aa248e61e752bba62497fc162008a6"
history:
- when: "2026-12-26T11:24:19Z"
  what: "found by check"
  host: "build-1"
  user: "deploy"
# seal v1 done 8c4474ed
