"""Is a text in what a target gives back, however the target rewrote it?

A wrong "absent" makes a duplicate and a wrong "there" skips an effect, so there is a third answer,
"near", for whatever is neither plainly the same nor plainly different.

Both sides take the same steps: `characters` undoes escapes and folds Unicode, `markup` undoes
HTML, Markdown and Slack, and `match` compares the words. `literal` needs none of them. `names`
judges a copy by what is joined to it, and `exact` wants nothing beside it at all. `documents` and
`mail` read structures, and `counts` notices a copy that all the others miss.
"""

from .match import Comparison, arrived, compare, compare_literally

MAX_READBACK = 16 * 1024 * 1024

__all__ = ["MAX_READBACK", "Comparison", "arrived", "compare", "compare_literally"]
