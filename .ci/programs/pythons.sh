# The oldest Python that idemrun supports, unless the machine has it, and the newest there is.
[[ $(python3 --version) == "Python 3.11."* ]] || from_conda oldest python=3.11
from_conda newest python
