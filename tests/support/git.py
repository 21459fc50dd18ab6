"""A checkout with a bare repository as its origin."""

from support.programs import need

_IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")


def git(box, *arguments, **options):
    need("git")
    return box.call("git", *_IDENTITY, *arguments, **options).expect(0).stdout.strip()


def make_checkout(box):
    """Turn the sandbox's working directory into a checkout with one commit. Returns its origin."""
    origin = box.root / "origin.git"
    git(box, "init", "-q", "--bare", "-b", "main", origin)
    git(box, "init", "-q", "-b", "main")
    git(box, "commit", "-q", "--allow-empty", "-m", "Start")
    git(box, "remote", "add", "origin", origin)
    git(box, "push", "-q", "-u", "origin", "main")
    return origin
