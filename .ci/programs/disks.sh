# File systems on which to cut the power, and two FUSE file systems whose locks stay on one mount.
from_debian bindfs e2fsprogs fuse3 rclone xfsprogs
