# For the manual's recipes for work at the far end of ssh. The tests start their own sshd.
from_debian openssh-client openssh-server
