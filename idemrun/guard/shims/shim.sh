#!/bin/sh
# Stands in for a program under `idemrun guard`. Only shell builtins are used, and only names that
# start with _idemrun_, so that a call that no rule wants costs little and notices nothing.
@SETTINGS@

# Could the call lead to the subcommands in $1? rules/command_line.py decides. Before them,
# a call that does has nothing but options, words that follow an option, and those subcommands.
_idemrun_may_match() {
    _idemrun_all=" $1" _idemrun_left=$1 _idemrun_before=
    shift
    for _idemrun_word do
        case $_idemrun_left in
            '') return 0 ;;
            "$_idemrun_word "*) _idemrun_left=${_idemrun_left#"$_idemrun_word "} ;;
        esac
        case $_idemrun_all in *" $_idemrun_word "*) ;; *)
            case $_idemrun_word in -*) ;; *)
                case $_idemrun_before in -*) ;; *) return 1 ;; esac
            esac
        esac
        _idemrun_before=$_idemrun_word
    done
    [ -z "$_idemrun_left" ]
}

# What comes before us on PATH has had its turn: it may be a wrapper that called us.
_idemrun_passed=: _idemrun_path=:${PATH-}:
case $_idemrun_path in *:"$_idemrun_own":*)
    _idemrun_passed=${_idemrun_path%%:"$_idemrun_own":*}:
    _idemrun_path=:${_idemrun_path#*:"$_idemrun_own":}
esac
_idemrun_path=${_idemrun_path#:} _idemrun_next=
while [ -n "$_idemrun_path" ]; do
    _idemrun_directory=${_idemrun_path%%:*} _idemrun_path=${_idemrun_path#*:}
    _idemrun_file=${_idemrun_directory:-.}/$_idemrun_program
    case $_idemrun_passed in *:"$_idemrun_directory":*) continue ;; esac
    if [ -f "$_idemrun_file" ] && [ -x "$_idemrun_file" ] && ! [ "$_idemrun_file" -ef "$0" ]; then
        : "${_idemrun_next:=$_idemrun_file}"
        if ! [ -e "${_idemrun_file%/*}/$_idemrun_marker" ]; then
            _idemrun_real=$_idemrun_file
            break
        fi
    fi
done
# The next may be an outer guard's shim, with a rule that we lack.
: "${_idemrun_next:=$_idemrun_real}"
@PUSHES@
if @MATCHES@; then
    exec "$_idemrun_python" -I -S "$_idemrun_entry" \
        "$_idemrun_next" "$_idemrun_real" "$_idemrun_program" "$@"
fi
exec "$_idemrun_next" "$@"
