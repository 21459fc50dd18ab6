# The shells that completions and guard are tested in.
from_debian bash-completion fish zsh
