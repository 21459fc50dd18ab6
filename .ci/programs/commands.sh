# The commands that tests run through idemrun, and the tools that watch or disturb a run.
from_debian curl faketime gh git jq openssl strace
