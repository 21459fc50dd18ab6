# The programs that show and check the manual.
from_debian man-db mandoc
