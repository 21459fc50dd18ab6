# Shell lines, and the records that the first release made for them. Never change a slug here:
# for a user, that would run a finished action again.

derived:
  run: |
    printf 'body\n' > body
    idemrun --task billing --step charge -- true 12 'two words' '' é "$(printf '\377')"
    idemrun --task billing --step content --content 'Café, 12' -- true
    idemrun --task billing --step file --input body --input body -- true
    printf '\0piped' | idemrun --task billing --step piped --input - -- true
    IDEMRUN_TASK='a task/2' idemrun --step 'a step' -- true
    idemrun --key "$(printf 'cafe\314\201')" -- true
  slugs:
    - a-task-2-a-step-057b08836d3c26c8@bbfcb5ab44d88dc039b0525ddd1be89b
    - billing-charge-f3de9c4d5ac301bc
    - billing-content-62168c628397d4f3
    - billing-file-0a984e9dd97fce0e
    - billing-piped-c1defca203dc008b
    - caf@850f7dc43910ff890f8879c0ed26fe69

batch:
  run: |
    idemrun batch --key 'post-{item}' a 'b c' -- true
    idemrun batch --task list --step placed a 'b c' -- true 'x={item}'
    idemrun batch --task list --step unplaced a -- true
    idemrun batch --task list --step content --content 'to {item}' a -- true
    printf '\357\273\277one\r\n\r\ntwo, three\r\n' > items
    idemrun batch --task list --step file --from items -- true '{item}'
  slugs:
    - list-content-89e919ad635d84ad
    - list-file-02f31b2f4a880c6c
    - list-file-1c274cbf41440c54
    - list-placed-0bc0b22efe48c6fc
    - list-placed-5f2c229ebc807c4a
    - list-unplaced-af6b9203a7f0aaf0
    - post-a
    - post-b-c@fdc869ff0a20b669ae389f827861afd1

plan:
  run: |
    cat > plan.yaml <<'END'
    defaults: {task: release-1.4}
    steps:
      - {name: build, step: build, run: [echo, build-77]}
      - {step: shell, run: 'echo "Shipped $IDEMRUN_ID_BUILD"'}
      - {step: content, content: "0089", run: "true"}
      - {step: input, input: plan.yaml, run: ["true"]}
      - {key: announce 1.4, run: "true"}
    END
    idemrun batch --plan plan.yaml
  slugs:
    - announce-1-4@c507008bbf1fb2e952a9ad701b9b6943
    - release-1.4-build-a2e29e903c74571a
    - release-1.4-content-1602e37e3edda388
    - release-1.4-input-ad9a4a588f030651
    - release-1.4-shell-d3c9f5cf0257e920

periods:
  needs: [faketime]
  run: |
    at() { TZ=$1 faketime -f '@2027-01-01 02:30:00' idemrun --per "$2" "$3" "$4" $5 -- true; }
    at UTC hour --key hourly
    at UTC week --key weekly
    at UTC month --task report '--step send'
    at UTC day --key zoned '--tz America/New_York'
    at Asia/Tokyo day --key local
  slugs:
    - hourly-2027-01-01T02
    - local-2027-01-01
    - report-send-9dbb21e6a2d56686-2027-01
    - weekly-2026-W53
    - zoned-2026-12-31

gh:
  needs: [gh]
  run: |
    git push -q -u origin HEAD
    echo 'From a file' > body
    idemrun guard --task t -- sh -ec '
      gh pr create --title Fix --body Done
      gh pr comment 1 --body "The tests pass."
      gh issue create --title Broken --body-file body
      gh issue comment 2 --body "Still broken."
      gh release create v1.4 --notes Out'
  slugs:
    - t-gh-issue-comment-50a6f8b9d10a4443
    - t-gh-issue-create-f85931b661b6c8f7
    - t-gh-pr-comment-2b896e4f41d2ccd8
    - t-gh-pr-create-85e2d4b8fa7fa9eb
    - t-gh-release-create-cada628bfcb3986a

mail:
  run: |
    echo report > report.txt
    idemrun guard --task t -- sh -ec '
      printf "Date: Mon, 4 Jan 2027 09:00:00 +0000\r\nSubject: Hi\r\n\r\none\r\n" |
        sendmail -f me@example.invalid team@example.invalid
      printf "To: team@example.invalid\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\ntwo\n--b--\n" |
        sendmail -oi -t
      echo three | mail -s Hi team@example.invalid
      echo four | mail -A report.txt -c boss@example.invalid -s Hi team@example.invalid'
  slugs:
    - t-mail-2476b55f4c65b731
    - t-mail-a148af04eb26b581
    - t-sendmail-81e8965857622472
    - t-sendmail-cba65258377a8e7c

own rules:
  run: |
    cat > rules.yaml <<'END'
    rules:
      - name: open
        match: tickets create
        options: [-t --title VALUE, -b --body VALUE, -F --body-file VALUE, -a --attach VALUE, -u]
        files: [--body-file as --body, --attach]
      - {name: close, match: tickets close, identity: 'echo "ticket $arg1"'}
      - {name: import, match: tickets import, input: "-", filter: sort}
    END
    echo 'From a file' > body
    idemrun guard --task t --rules rules.yaml -- sh -ec '
      tickets create -u -t Broken -F body -a body --undeclared operand
      tickets close 7
      printf "b\na\n" | tickets import'
  slugs:
    - t-close-2bd04ffe48ee17dd
    - t-import-2be1c76e1f486e7d
    - t-open-00828c27ad2290a3
