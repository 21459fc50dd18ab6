# Stands in for the user's @NAME@ under `idemrun guard`: reads it, and puts the shims first again.
# The braces have all of this parsed before the user's file can define an alias.
{
    # The system's zshrc may have put the history beside us.
    [[ ${HISTFILE-} != @OURS@/* ]] || HISTFILE=${${@KEPT@-}:-$HOME}/${HISTFILE##*/}
    ZDOTDIR=${@KEPT@-@THEIRS@}
    [[ -n $ZDOTDIR ]] || unset ZDOTDIR
    [[ ! -r ${ZDOTDIR-${HOME-}}/@NAME@ ]] || source "${ZDOTDIR-$HOME}/@NAME@"
    @KEPT@=${ZDOTDIR-}
    export ZDOTDIR=@OURS@
    [[ -n ${@INSIDE@-} || ${PATH-}: == @BIN@:* ]] || export PATH=@BIN@${PATH:+:$PATH}
}
