# BASH_ENV under `idemrun guard`. A login shell reads it after the profiles, which may have reset
# PATH. The redirections keep these lines out of `bash -x`.
{
    _idemrun_file=@THEIRS@
    case $_idemrun_file in /* | '') ;; *) _idemrun_file=./$_idemrun_file ;; esac
} 2> /dev/null
if { [ -e "$_idemrun_file" ]; } 2> /dev/null; then
    . "$_idemrun_file"
    { _idemrun_file=read; } 2> /dev/null
fi
{
    if [ -z "${@INSIDE@-}" ] && { [ -n "$_idemrun_file" ] || shopt -q login_shell; }; then
        case :${PATH-}: in
            :@BIN@:*) ;;
            # A script that is named like a shim is a wrapper, which that shim would call again.
            *:@BIN@:*) [ -f @BIN@/"${0##*/}" ] || export PATH=@BIN@:$PATH ;;
            *) export PATH=@BIN@${PATH:+:$PATH}
        esac
    fi
    unset _idemrun_file
} 2> /dev/null
