# Stands in for the user's @NAME@ under `idemrun guard`: reads it, and puts the shims first again.
# The braces have all of this parsed before the user's file can define an alias.
{
    # The system's zshrc may have put the history beside us.
    [[ ${HISTFILE-} != @OURS@/* ]] || HISTFILE=${${@KEPT@-}:-$HOME}/${HISTFILE##*/}
    typeset -g +L ZDOTDIR
    ZDOTDIR=${@KEPT@-@THEIRS@}
    [[ -n $ZDOTDIR ]] || unset ZDOTDIR
    @KEPT@_path=${PATH-}
    [[ ! -r ${ZDOTDIR-${HOME-}}/@NAME@ ]] || source "${ZDOTDIR-$HOME}/@NAME@"
    # Commands must find the user's directory in $ZDOTDIR, and any zsh that they start must find
    # ours. So it holds a path through theirs to ours, which -L cuts short only where it is expanded.
    @KEPT@_shown=${${ZDOTDIR:-${HOME-}}:a}
    typeset -g +L ZDOTDIR
    @KEPT@=${ZDOTDIR-}
    export ZDOTDIR=$@KEPT@_shown${${${@KEPT@_shown:A}//[^\/]}//\///..}@OURS@
    if [[ -n $@KEPT@_shown && $ZDOTDIR -ef @OURS@ ]]; then
        typeset -g -L ${(m)#@KEPT@_shown} ZDOTDIR
    else
        ZDOTDIR=@OURS@
    fi
    # A script that is named like a shim is a wrapper, which that shim would then call again.
    if [[ -z ${@INSIDE@-} && ${PATH-}: != @BIN@:* ]] && [[
        :${PATH-}: != *:@BIN@:* ||
        (! -f @BIN@/${${ZSH_SCRIPT-}:t} && (-o login || -o interactive || $PATH != "$@KEPT@_path"))
    ]]; then
        export PATH=@BIN@${PATH:+:$PATH}
    fi
}
