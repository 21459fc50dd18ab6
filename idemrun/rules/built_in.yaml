# The built-in rules, in the format of idemrun-rules(7).
#
# A name, an identity, a filter and the long name of an option all go into keys. Changing what
# they give would make finished actions run again. `formerly` gives the key that a call had
# before its rule was corrected.
#
# gh itself is asked which repository or thread a call means, so that every way to name one gives
# the same key. An identity starts with that URL, and the check takes it from there.

rules:
  - name: gh-pr-create
    match: [gh pr create, gh pr new]
    options: [-R --repo VALUE, -H --head VALUE, -B --base VALUE, -t --title VALUE,
      -b --body VALUE, -F --body-file VALUE, -T --template VALUE, -a --assignee VALUE,
      -l --label VALUE, -m --milestone VALUE, -p --project VALUE, -r --reviewer VALUE,
      --attach VALUE, --recover VALUE, -d --draft, -e --editor, -f --fill, -w --web, -h --help]
    unless: [--web]
    identity: |
      repo=${opt_repo:-${GH_REPO-}}
      found=$(gh repo view ${repo:+"$repo"} --json url,defaultBranchRef \
        --jq '"\(.url) \(.defaultBranchRef.name)"') || exit
      url=${found%% *} head=$opt_head
      owner=${url%/*}; owner=$(printf %s "${owner##*/}" | tr A-Z a-z)
      case $head in *:*)
        theirs=$(printf %s "${head%%:*}" | tr A-Z a-z) head=${head#*:}
        [ "$theirs" = "$owner" ] || head=$theirs:$head
      esac
      if [ -z "$head" ]; then
        head=$(git symbolic-ref HEAD) && head=${head#refs/heads/} || exit
        # A branch that was pushed under another name goes by that name, unless that is its base.
        if [ "$(git rev-parse -q --verify '@{upstream}' 2> /dev/null)" = "$(git rev-parse HEAD)" ]
        then
          pushed=$(git config "branch.$head.merge") && pushed=${pushed#refs/heads/} || exit
          case $(git config "branch.$head.remote"):$pushed in
            .:* | *:"$opt_base" | *:"${found#* }")
              [ -n "$(git for-each-ref "refs/remotes/*/$head")" ] || head=$pushed ;;
            *) head=$pushed
          esac
        fi
      fi
      printf '%s\n' "$url" "$head"
    formerly:
      identity: |
        head=${opt_head#*:}
        if [ -z "$head" ]; then
          head=$(git symbolic-ref HEAD) && head=${head#refs/heads/} || exit
          [ -n "$(git for-each-ref "refs/remotes/*/$head")" ] || head=${identity#*[[:space:]]}
        fi
        printf '%s\n' "${identity%%[[:space:]]*}" "$head"
    remember: |
      head=${identity#*[[:space:]]}; branch=${head#*:}
      commit=${opt_head:+refs/heads/$branch}
      git rev-parse -q --verify "${commit:-HEAD}" 2> /dev/null ||
        git rev-parse -q --verify "refs/remotes/origin/$branch" 2> /dev/null || true
    # A stranger's fork may well have a branch of the same name, and so may last week's work.
    check: |
      url=${identity%%[[:space:]]*}; host=${url#*://}
      head=${identity#*[[:space:]]}; branch=${head#*:}
      owner=${head%"$branch"} named=$opt_head commit=$remembered began=$attempt_began \
        gh api graphql --hostname "${host%%/*}" --paginate -f url="$url" -f head="$branch" -f query='
        query($url: URI!, $head: String!, $endCursor: String) {
          resource(url: $url) { ... on Repository {
            pullRequests(headRefName: $head, first: 100, after: $endCursor) {
              nodes { url state createdAt headRefOid headRef { target { oid } }
                isCrossRepository viewerDidAuthor headRepositoryOwner { login } }
              pageInfo { hasNextPage endCursor }
        } } } }' --jq '
        .data.resource.pullRequests.nodes[]
        | select(
            if env.owner != "" then ("\(.headRepositoryOwner.login):" | ascii_downcase) == env.owner
            else (.isCrossRepository | not) or (env.named == "" and .viewerDidAuthor) end)
        | (if env.named == "" then env.commit else .headRef.target.oid // env.commit end) as $commit
        | select(.state == "OPEN" or .headRefOid == $commit or .createdAt >= env.began)
        | .url'
    any-output: true
    recheck: true
    prompts: &url (https?://\S+)\s*\Z
    wait: 1m

  - name: gh-issue-create
    match: [gh issue create, gh issue new]
    options: [-R --repo VALUE, -t --title VALUE, -b --body VALUE, -F --body-file VALUE,
      -T --template VALUE, -a --assignee VALUE, -l --label VALUE, -m --milestone VALUE,
      -p --project VALUE, --attach VALUE, --blocked-by VALUE, --blocking VALUE, --parent VALUE,
      --recover VALUE, --type VALUE, -e --editor, -w --web, -h --help]
    files: [--body-file as --body, --attach]
    when: [--body]
    unless: [--web, --editor]
    identity: |
      repo=${opt_repo:-${GH_REPO-}}
      gh repo view ${repo:+"$repo"} --json url --jq .url && printf '%s\n' "$opt_title" "$opt_body"
    # Spaces and control characters do not count: gh hands ESC back as ^[, and \u001b as well.
    check: |
      title=$opt_title body=$opt_body gh issue list --repo "${identity%%[[:space:]]*}" \
        --state all --limit 1000 --json title,body,url --jq '
        def words: [explode[] | if . < 32 or (. > 126 and . < 160) then 32 else . end] | implode
          | gsub("\\\\?\\^[@-_]|\\\\u00[0189]."; " ") | split(" ") - [""];
        (env.title | words) as $title
        | .[] | select((.title | words) == $title and (.body | words) == (env.body | words)) | .url'
    any-output: true
    recheck: true
    no-check-with: [--attach]  # gh then rewrites the body
    wait: 1m

  - &comment
    name: gh-pr-comment
    match: gh pr comment
    options: [-R --repo VALUE, -b --body VALUE, -F --body-file VALUE, --attach VALUE,
      -e --editor, -w --web, -h --help]
    files: [--body-file as --body, --attach]
    when: [--body, --attach]
    unless: [--web, --editor, --edit-last]
    identity: |
      gh pr view ${arg1:+"$arg1"} --repo "$opt_repo" --json url --jq .url &&
        printf '%s\n' "$opt_body"
    check: |
      url=${identity%%[[:space:]]*}
      case $url in */pull/*[0-9]) kind=pr ;; *) kind=issue ;; esac
      body=$opt_body gh $kind view "$url" --json comments --jq '
        def words: [explode[] | if . < 32 or (. > 126 and . < 160) then 32 else . end] | implode
          | gsub("\\\\?\\^[@-_]|\\\\u00[0189]."; " ") | split(" ") - [""];
        (env.body | words) as $body
        | .comments[] | select(.viewerDidAuthor and (.body | words) == $body) | .url'
    any-output: true
    recheck: true
    no-check-with: [--attach]
    wait: 1m

  - <<: *comment
    name: gh-issue-comment
    match: gh issue comment
    identity: |
      gh issue view "$arg1" --repo "$opt_repo" --json url --jq .url && printf '%s\n' "$opt_body"

  - name: gh-pr-review
    match: gh pr review
    options: [-R --repo VALUE, -b --body VALUE, -F --body-file VALUE, -a --approve, -c --comment,
      -r --request-changes, -h --help]
    files: [--body-file as --body]
    when: [--approve, --comment, --request-changes]
    identity: |
      gh pr view ${arg1:+"$arg1"} --repo "$opt_repo" --json url,headRefOid \
        --jq '"\(.url) \(.headRefOid)"' && printf '%s\n' \
        "${opt_approve:+APPROVED}${opt_comment:+COMMENTED}${opt_request_changes:+CHANGES_REQUESTED}" \
        "$opt_body"
    # A review counts only if it is of this commit, and an older one only if it is your last word.
    check: |
      url=${identity%%[[:space:]]*}; host=${url#*://}
      commit=${identity#*[[:space:]]}; state=${commit#*[[:space:]]}
      commit=${commit%%[[:space:]]*} state=${state%%[[:space:]]*} \
        body=$opt_body began=$attempt_began \
        gh api graphql --hostname "${host%%/*}" --paginate -f url="$url" -f query='
        query($url: URI!, $endCursor: String) {
          resource(url: $url) { ... on PullRequest {
            headRefOid
            reviews(first: 100, after: $endCursor) {
              nodes { url state body submittedAt viewerDidAuthor commit { oid } }
              pageInfo { hasNextPage endCursor }
        } } } }' --jq '
        def words: [explode[] | if . < 32 or (. > 126 and . < 160) then 32 else . end] | implode
          | gsub("\\\\?\\^[@-_]|\\\\u00[0189]."; " ") | split(" ") - [""];
        .data.resource | .headRefOid as $commit
        | [.reviews.nodes[] | select(.viewerDidAuthor)] | .[-1].url as $last | .[]
        | select(.commit.oid == env.commit or .commit.oid == $commit)
        | select(.submittedAt >= env.began or .url == $last)
        | select(.state == env.state or (.state == "DISMISSED" and .submittedAt >= env.began))
        | select((.body | words) == (env.body | words)) | .url'
    any-output: true
    recheck: true
    wait: 1m

  - name: gh-release-create
    match: [gh release create, gh release new]
    options: [-R --repo VALUE, -t --title VALUE, -n --notes VALUE, -F --notes-file VALUE,
      --discussion-category VALUE, --notes-start-tag VALUE, --target VALUE, -d --draft,
      -p --prerelease, -h --help]
    when: [operand]
    unique: true
    identity: |
      repo=${opt_repo:-${GH_REPO-}}
      gh repo view ${repo:+"$repo"} --json url --jq .url && printf '%s\n' "$arg1"
    # With files to upload, gh makes a draft first and publishes it last. A newer gh expands
    # patterns, and GitHub may change all but the letters and digits of a file's name. A pattern
    # that matches no file here, as in a fresh checkout, must match a file of a published release.
    check: |
      url=${identity%%[[:space:]]*}; repo=${url#*://}
      files=$(printf '%s\n' "$operands" | sed '1d; s/#.*//' | while IFS= read -r word; do
        IFS=; if [ -e "$word" ]; then printf '%s\n' "$word"; else printf '%s\n' $word; fi
      done)
      files=$files tag=$arg1 draft=$opt_draft prerelease=$opt_prerelease \
        gh api --hostname "${repo%%/*}" --paginate "repos/${repo#*/}/releases?per_page=100" --jq '
        def plain: gsub("[^A-Za-z0-9]"; "");
        def as_regex: gsub("[^A-Za-z0-9*!\\[\\]-]"; ".") | gsub("\\*"; ".*") | gsub("\\[!"; "[^");
        .[] | select(.tag_name == env.tag)
        | [.assets[]? | select(.state == "uploaded") | .name] as $has
        | (if .draft then [] else $has end) as $published
        | [env.files | split("\n")[] | select(. != "") | split("/")[-1]
          | select([plain] - ($has | map(plain)) != [])
          | select(test("[*?\\[]") and ("^\(as_regex)$" as $p | $published | any(test($p))) | not)
          ] as $lacks
        | if $lacks != [] then
            error("\(.html_url) exists, but lacks \($lacks | join(", ")); see gh release upload")
          elif .draft and env.draft == "" then error("publish or delete the draft \(.html_url)")
          elif .prerelease and env.prerelease == "" then
            error("\(.html_url) is a prerelease; see gh release edit")
          else .html_url end'
    any-output: true
    recheck: true
    prompts: *url
    wait: 1m

  - name: npm-publish
    match: npm publish
    options: [--registry VALUE, --tag VALUE, --access VALUE, --otp VALUE, --scope VALUE,
      --userconfig VALUE, --loglevel VALUE, -C --prefix VALUE, -w --workspace VALUE,
      -ws --workspaces, --include-workspace-root, -h --help]
    code: npm_publish
    recheck: true
    unique: true
    opt-in: true
    wait: 1m

  - name: twine-upload
    match: twine upload
    options: [-r --repository VALUE, --repository-url VALUE, -u --username VALUE,
      -p --password VALUE, -i --identity VALUE, -c --comment VALUE, --sign-with VALUE,
      --config-file VALUE, --cert VALUE, --client-cert VALUE, -s --sign, -h --help]
    code: twine_upload
    recheck: true
    unique: true
    opt-in: true
    wait: 1m

  # Nothing can be asked about a mail, so a call that was cut short waits for the operator.
  - name: sendmail
    match: sendmail
    options: [-t --read-recipients, -i, -m, -n, -v, -G, -U, -f --from VALUE, -a VALUE, -h VALUE,
      -o VALUE, -r VALUE, -A VALUE, -B VALUE, -C VALUE, -F VALUE, -L VALUE, -N VALUE, -O VALUE,
      -R VALUE, -V VALUE, -X VALUE]
    when: [operand, -t]
    unless: [-bp, -bs, -bt, -bv, --pretend, --serverinfo, --version]
    input: "-"
    # A program that writes the same message again gives it another date, id and MIME boundary.
    filter: |
      LC_ALL=C awk '
        { sub(/\r$/, ""); low = tolower($0) }
        $0 == "" { in_body = 1 }
        !/^[ \t]/ { field = low; sub(/:.*/, "", field) }
        !in_body && (field == "date" || field == "message-id") { next }
        field == "content-type" && match(low, /boundary="?[^";]+/) {
          mark = substr($0, RSTART + 9, RLENGTH - 9); sub(/^"/, "", mark)
          boundary["--" mark]; boundary["--" mark "--"]
          $0 = substr($0, 1, RSTART + 8) substr($0, RSTART + RLENGTH)
        }
        { print(($0 in boundary) ? "--" : $0) }'
    mime: true
    wait: 1m

  - name: mail
    match: [mail, mailx]
    options: [-s --subject VALUE, -a VALUE, -A --attach VALUE, -b VALUE, -c VALUE, -f VALUE,
      -m VALUE, -q VALUE, -r VALUE, -u VALUE, -S VALUE, -T VALUE, -t, -i, -n, -v, -E, -H, -I, -N]
    files: [-a, --attach, -m, -q]
    formerly:
      options: [-s --subject VALUE, -a VALUE, -A --attach VALUE, -b VALUE, -c VALUE, -f VALUE,
        -q VALUE, -r VALUE, -u VALUE, -S VALUE, -T VALUE, -t, -i, -n, -v, -E, -H, -I, -N]
      files: [-a, --attach, -q]
    when: [operand, -t, -b, -c, -T]
    input: "-"
    wait: 1m

  # The SQL runs in one transaction with a witness. See idemrun-sql(7).
  - name: psql
    match: psql
    options: [-l --list, -V --version, --help]
    unless: [--list, --version, --help]
    code: psql
    opt-in: true

  # An alias may stand for `push`, so this matches all of git. The shim passes the rest on by itself.
  - name: git-new-branch
    match: git
    code: git_branch
    once: true
    opt-in: true
    recheck: true
    wait: 1m
