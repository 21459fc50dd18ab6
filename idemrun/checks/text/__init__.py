"""Is a text in the read-back (what a check printed), however the target rewrote it?

A wrong "absent" makes a duplicate and a wrong "there" skips an effect, so there is a third answer,
"near", for whatever is neither plainly the same nor plainly different. A "copy" is one occurrence
of the text in the read-back.

The text and the read-back take the same steps. `characters` undoes escapes and "folds" Unicode to
one spelling. `markup` "flattens" HTML, Markdown and Slack's formatting. `match` compares the words.
`literal` finds unchanged copies without those steps. `whole_names` notices a copy that is only part
of a longer name, and `exact` accepts only a whole line, cell or JSON string. `documents` reads JSON
and `mail` decodes mail. `counts` notices a copy that all the others miss.
"""

from .match import Comparison, arrived, compare, compare_literally

MAX_READBACK = 16 * 1024 * 1024

__all__ = ["MAX_READBACK", "Comparison", "arrived", "compare", "compare_literally"]
