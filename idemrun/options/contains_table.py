"""The options of `idemrun contains`."""

from idemrun.options import table
from idemrun.options.values import Group, not_blank

OPTIONS = Group()
COUNT = OPTIONS.flag("count", "Print the number of copies.")
OPTIONS.add(table.EXACT)
FILE = OPTIONS.option("file", "FILE", "Take the text from a file.", not_blank)
