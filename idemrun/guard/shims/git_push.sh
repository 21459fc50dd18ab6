# Whether this call of git may be a push, for the rule git-new-branch. A command that is not built
# into git may be an alias, and costs one `git config`.

# Sets _idemrun_command to the first word that is no option of git's, and _idemrun_at to its place.
_idemrun_find_command() {
    _idemrun_at=0 _idemrun_is_value=
    for _idemrun_command do
        _idemrun_at=$((_idemrun_at + 1))
        case $_idemrun_is_value:$_idemrun_command in
            yes:*) _idemrun_is_value= ;;
            @VALUED@) _idemrun_is_value=yes ;;
            :-*) ;;
            *) return 0 ;;
        esac
    done
    return 1
}

# Prints the alias _idemrun_command, asking git with the options that this call gives it.
_idemrun_print_alias() {
    _idemrun_count=$# _idemrun_place=0
    for _idemrun_word do
        _idemrun_place=$((_idemrun_place + 1))
        [ "$_idemrun_place" -lt "$_idemrun_at" ] || break
        set -- "$@" "$_idemrun_word"
    done
    shift "$_idemrun_count"
    exec "$_idemrun_real" "$@" config --get "alias.$_idemrun_command" 2> /dev/null
}

_idemrun_may_push() {
    _idemrun_shell_alias= _idemrun_seen=@BUILTINS@
    _idemrun_find_command "$@" || return 1
    while :; do
        [ "$_idemrun_command" != push ] || return 0
        case $_idemrun_seen in *" $_idemrun_command "*) return 1 ;; esac
        _idemrun_seen="$_idemrun_seen$_idemrun_command "
        _idemrun_alias=$(_idemrun_print_alias "$@") || return 1
        case $_idemrun_alias in
            '!'*) _idemrun_shell_alias=${_idemrun_alias#?}; return 1 ;;
        esac
        _idemrun_command=${_idemrun_alias%%[[:space:]]*}
        case $_idemrun_command in '' | -* | *[\"\'\\]*) return 0 ;; esac  # Python can read these
    done
}

_idemrun_is_push=
if _idemrun_may_push "$@"; then
    _idemrun_is_push=yes
elif [ -n "$_idemrun_shell_alias" ]; then
    # git runs such an alias with its own directory first on PATH. Put the shims before that again.
    _idemrun_count=$# _idemrun_place=0
    for _idemrun_word do
        _idemrun_place=$((_idemrun_place + 1))
        if [ "$_idemrun_place" -eq "$_idemrun_at" ]; then
            set -- "$@" -c "alias.$_idemrun_command=!"@RESTORE@"$_idemrun_shell_alias"
        fi
        set -- "$@" "$_idemrun_word"
    done
    shift "$_idemrun_count"
fi
