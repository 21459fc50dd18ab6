# bash completion for idemrun. It uses nothing newer than bash 3.2, which macOS ships, and works
# with or without the bash-completion package. completions/build.py writes the generated part.

# generated
_idemrun_commands='run batch guard mcp status show log resolve prune doctor copy key contains'

_idemrun_table() {
    case $1 in
    run)
        wraps=true operand=nothing
        options=(--key --task --step --content --input --per --tz --at --grace --catch-up --auto
            --rules --check --contains --contains-file --exact --any-output --creates --absent-on
            --check-timeout --settle --verify --reconcile --http --need-id --no-effect-on
            --no-effect-if --exists-if --wait --timeout --kill-after --lease --tty --tries --ledger
            --need-ledger --id-regex --id-json --keep-output --no-evidence --keep-command --note
            --strict --accept-changes --mark-applied --quiet --no-replay --print-id --json
            --skip-exit --github --dry-run --help)
        valued=(--key:keys -k:keys --task:nothing --step:nothing --content:nothing --input:files
            --per:hour,day,week,month --tz:nothing --at:nothing --grace:nothing --catch-up:nothing
            --rules:files --check:nothing --contains:nothing --contains-file:files --creates:files
            --absent-on:nothing --check-timeout:nothing --settle:nothing --no-effect-on:nothing
            --no-effect-if:nothing --exists-if:nothing --wait:nothing --timeout:nothing
            --kill-after:nothing --lease:nothing --tries:nothing --ledger:places --id-regex:nothing
            --id-json:nothing --keep-output:nothing --note:nothing --skip-exit:nothing)
        ;;
    batch)
        wraps=true operand=files
        options=(--from --null --rows --format --columns --encoding --plan --var --delay
            --keep-going --report --key --task --step --content --input --per --tz --at --grace
            --auto --rules --check --contains --contains-file --exact --any-output --creates
            --absent-on --check-timeout --settle --verify --reconcile --http --need-id
            --no-effect-on --no-effect-if --exists-if --wait --timeout --kill-after --lease --tty
            --tries --ledger --need-ledger --id-regex --id-json --keep-output --no-evidence
            --keep-command --note --strict --accept-changes --mark-applied --quiet --no-replay
            --print-id --json --dry-run --help)
        valued=(--from:files --rows:files --format:csv,json,jsonl --columns:nothing
            --encoding:nothing --plan:files --var:nothing --delay:nothing --report:files --key:keys
            -k:keys --task:nothing --step:nothing --content:nothing --input:files
            --per:hour,day,week,month --tz:nothing --at:nothing --grace:nothing --rules:files
            --check:nothing --contains:nothing --contains-file:files --creates:files
            --absent-on:nothing --check-timeout:nothing --settle:nothing --no-effect-on:nothing
            --no-effect-if:nothing --exists-if:nothing --wait:nothing --timeout:nothing
            --kill-after:nothing --lease:nothing --tries:nothing --ledger:places --id-regex:nothing
            --id-json:nothing --keep-output:nothing --note:nothing)
        ;;
    guard)
        wraps=true operand=nothing
        options=(--task --once --serial --url --rules --ledger --list --help)
        valued=(--task:nothing
            --once:gh-pr-create,gh-issue-create,gh-pr-comment,gh-issue-comment,gh-pr-review,gh-release-create,npm-publish,twine-upload,sendmail,mail,psql,git-new-branch,url
            --url:nothing --rules:files --ledger:places)
        ;;
    mcp)
        wraps=true operand=nothing
        options=(--task --tool --once --rules --ledger --list --help)
        valued=(--task:nothing --tool:nothing --once:nothing --rules:files --ledger:places)
        ;;
    status)
        wraps=false operand=nothing
        options=(--ledger --all --match --no-wait --json --prometheus --need-ledger --max-age
            --failed --expect --per --tz --grace --help)
        valued=(--ledger:places --match:nothing --max-age:nothing --expect:keys
            --per:hour,day,week,month --tz:nothing --grace:nothing)
        ;;
    show)
        wraps=false operand=keys
        options=(--key --ledger --no-wait --json --help)
        valued=(--key:keys -k:keys --ledger:places)
        ;;
    log)
        wraps=false operand=nothing
        options=(--ledger --match --since --json --help)
        valued=(--ledger:places --match:nothing --since:nothing)
        ;;
    resolve)
        wraps=false operand=keys
        options=(--key --ledger --done --id --accept-published --not-done --force --note --match
            --apply --check --contains --contains-file --exact --any-output --creates --absent-on
            --check-timeout --settle --id-regex --id-json --help)
        valued=(--key:keys -k:keys --ledger:places --id:nothing --note:nothing --match:nothing
            --check:nothing --contains:nothing --contains-file:files --creates:files
            --absent-on:nothing --check-timeout:nothing --settle:nothing --id-regex:nothing
            --id-json:nothing)
        ;;
    prune)
        wraps=false operand=nothing
        options=(--ledger --older-than --match --apply --help)
        valued=(--ledger:places --older-than:nothing --match:nothing)
        ;;
    doctor)
        wraps=false operand=nothing
        options=(--ledger --help)
        valued=(--ledger:places)
        ;;
    copy)
        wraps=false operand=nothing
        options=(--from --to --help)
        valued=(--from:places --to:places)
        ;;
    key)
        wraps=true operand=nothing
        options=(--key --task --step --content --input --per --tz --at --grace --catch-up --auto
            --rules --check --contains --contains-file --exact --any-output --creates --absent-on
            --check-timeout --settle --verify --reconcile --http --need-id --no-effect-on
            --no-effect-if --exists-if --wait --timeout --kill-after --lease --tty --tries --ledger
            --need-ledger --id-regex --id-json --keep-output --no-evidence --keep-command --note
            --strict --accept-changes --mark-applied --quiet --no-replay --print-id --json
            --skip-exit --github --dry-run --help)
        valued=(--key:keys -k:keys --task:nothing --step:nothing --content:nothing --input:files
            --per:hour,day,week,month --tz:nothing --at:nothing --grace:nothing --catch-up:nothing
            --rules:files --check:nothing --contains:nothing --contains-file:files --creates:files
            --absent-on:nothing --check-timeout:nothing --settle:nothing --no-effect-on:nothing
            --no-effect-if:nothing --exists-if:nothing --wait:nothing --timeout:nothing
            --kill-after:nothing --lease:nothing --tries:nothing --ledger:places --id-regex:nothing
            --id-json:nothing --keep-output:nothing --note:nothing --skip-exit:nothing)
        ;;
    contains)
        wraps=false operand=nothing
        options=(--count --exact --file --help)
        valued=(--file:files)
        ;;
    esac
}
# end

# Sets `words` to the words of $1 without their quoting, and `quote` to a quote that is left open.
# COMP_WORDS will not do: it keeps the quotes, and splits at the : = and @ that keys hold.
_idemrun_split() {
    local at char word= started=
    words=() quote=
    for ((at = 0; at < ${#1}; at++)); do
        char=${1:at:1}
        if [[ $char == "$quote" ]]; then
            quote=
        elif [[ $char == \\ && (! $quote || $quote == \" && '\"$`' == *"${1:at+1:1}"*) ]]; then
            at=$((at + 1))
            [[ ${1:at:1} == $'\n' ]] || word=$word${1:at:1} started=yes
        elif [[ ! $quote && $char == [\"\'] ]]; then
            quote=$char started=yes
        elif [[ ! $quote && $char == [[:space:]] ]]; then
            [[ $started ]] && words+=("$word")
            word= started=
        else
            word=$word$char started=yes
        fi
    done
    words+=("$word")
}

# Prints $1 with a leading ~ or variable expanded. Nothing else is: a Tab must not run a $(...).
_idemrun_expand() {
    local variable='^\$[{]?([A-Za-z_][A-Za-z0-9_]*)[}]?(.*)$' name
    if [[ $1 == '~' || $1 == '~/'* ]]; then
        printf '%s' "$HOME${1:1}"
    elif [[ $1 =~ $variable ]]; then
        name=${BASH_REMATCH[1]}
        printf '%s' "${!name-}${BASH_REMATCH[2]}"
    else
        printf '%s' "$1"
    fi
}

_idemrun_keys() {
    local words quote at place=()
    _idemrun_split "$COMP_LINE" # all of it, as --ledger may follow the cursor
    for ((at = 1; at < ${#words[@]}; at++)); do
        case ${words[at]} in
        --) break ;;
        --ledger) place=("$(_idemrun_expand "${words[at + 1]-}")") ;;
        --ledger=*) place=("$(_idemrun_expand "${words[at]#*=}")") ;;
        esac
    done
    command "$(_idemrun_expand "${words[0]}")" __keys ${place[@]+"${place[@]}"} 2>/dev/null
}

# Offers those lines of stdin that complete the current word, quoted as that word began.
# compgen -W would expand them. Readline replaces only what follows `kept`, and inserts it as is.
_idemrun_offer() {
    local line quoting
    case $quote in
    \') quoting="s/'/'\\\\''/g; s/.*/'&'/" ;;
    \") quoting='s/[\\"$`]/\\&/g; s/!/"\\!"/g; s/.*/"&"/' ;;
    *) quoting='s/[][ !"#$&'\''()*;<>?\\^`{|}~]/\\&/g' ;;
    esac
    while IFS= read -r line; do
        COMPREPLY+=("$line")
    done < <(
        while IFS= read -r line; do
            line=$joined$line
            [[ $line == "$current"* ]] && printf '%s\n' "${line:${#kept}}"
        done | LC_ALL=C sed "$quoting"
    )
}

# Leaves file names to readline. bash 3.2 has no compopt, so there that is always the fallback.
_idemrun_fall_back() {
    compopt -o "$1" 2>/dev/null
}

# Completes the command after --, as if the line began with it.
_idemrun_wrapped() {
    local start=1 at rest spec
    while [[ ${COMP_WORDS[start - 1]} != -- ]]; do
        ((start++ < COMP_CWORD)) || return
    done
    if declare -F _comp_command_offset >/dev/null; then # bash-completion 2.12 and later
        local words=("${COMP_WORDS[@]}") cword=$COMP_CWORD
        _comp_command_offset "$start"
    elif declare -F _command_offset >/dev/null; then
        _command_offset "$start"
    elif ((start == COMP_CWORD)) && [[ $current != */* ]]; then
        _idemrun_offer < <(compgen -c -- "$current")
    elif ((start < COMP_CWORD)) && spec=$(complete -p -- "${COMP_WORDS[start]##*/}" 2>/dev/null); then
        rest=$COMP_LINE
        for ((at = 0; at < start; at++)); do
            rest=${rest#*"${COMP_WORDS[at]}"}
        done
        rest=${rest#"${rest%%[![:space:]]*}"}
        COMP_POINT=$((COMP_POINT - ${#COMP_LINE} + ${#rest})) COMP_LINE=$rest
        COMP_WORDS=("${COMP_WORDS[@]:start}") COMP_CWORD=$((COMP_CWORD - start))
        _idemrun_delegate "$1" "$spec"
    else
        _idemrun_fall_back default
    fi
}

# Completes the text $1 by $2, a line that `complete -p` printed.
_idemrun_delegate() {
    local text=$1 function= others=() line
    eval "set -- ${2#complete }" # bash's own quoting of the user's own settings
    while (($# > 1)); do
        case $1 in
        -F) function=$2 && shift ;;
        -o) _idemrun_fall_back "$2"; shift ;;
        *) others+=("$1") ;;
        esac
        shift
    done
    if [[ $function ]]; then
        "$function" "${COMP_WORDS[0]}" "$text" "${COMP_WORDS[COMP_CWORD - 1]}"
    elif ((${#others[@]})); then
        while IFS= read -r line; do
            COMPREPLY+=("$line")
        done < <(compgen "${others[@]}" -- "$text" 2>/dev/null)
    fi
}

_idemrun() {
    local words quote wraps operand options valued
    local typed=${COMP_LINE:0:COMP_POINT} name=run joined= kept current last at entry kind
    COMPREPLY=()
    _idemrun_split "${typed%"$2"}"
    kept=${words[${#words[@]} - 1]}
    _idemrun_split "$typed"
    last=$((${#words[@]} - 1))
    ((last)) || return 0
    current=${words[last]}

    ((last > 1)) && [[ " $_idemrun_commands " == *" ${words[1]} "* ]] && name=${words[1]}
    _idemrun_table "$name"
    for ((at = 1; at < last; at++)); do
        if [[ ${words[at]} == -- ]]; then
            $wraps && _idemrun_wrapped "$2"
            return 0
        fi
    done

    for entry in "${valued[@]}"; do
        if [[ ${words[last - 1]} == "${entry%:*}" ]]; then
            kind=${entry#*:} joined= && break
        elif [[ $current == "${entry%:*}="* ]]; then
            kind=${entry#*:} joined=${entry%:*}=
        fi
    done
    if [[ ! ${kind-} ]]; then
        kind=$operand
        ((last == 1)) && kind=commands
        [[ $current == -* || $kind == nothing ]] && kind=options
        ((last == 1)) && options+=(--version)
    fi

    case $kind in
    nothing) ;;
    files) _idemrun_fall_back default ;;
    places) _idemrun_fall_back dirnames ;;
    keys) _idemrun_offer < <(_idemrun_keys) ;;
    options) _idemrun_offer < <(printf '%s\n' "${options[@]}") ;;
    commands) _idemrun_offer < <(tr ' ' '\n' <<<"$_idemrun_commands") ;;
    *) _idemrun_offer < <(tr , '\n' <<<"$kind") ;;
    esac
    return 0
}

if type compopt >/dev/null 2>&1; then
    complete -F _idemrun idemrun
else
    complete -o default -F _idemrun idemrun
fi
