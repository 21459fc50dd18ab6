"""Rewriting the links of HTML, Markdown and Slack into one form, in folded text."""

import re

from .characters import skeleton, symbol

LINK = b"\x03"  # on both sides of the target that follows a label

_TARGET = rb"(?:[a-z][a-z0-9+.-]{1,15}+://|mailto:|tel:|[@#])[^ <>|]++|[\w.+-]++@[\w.-]++"
_VALUE = rb"""\s*=\s*["']?((?<=")[^"<>]*+|(?<=')[^'<>]*+|[^\s<>]*+)"""
_IMAGE = re.compile(rb"<img(?=(?:[^<>]*?\salt%b)?)(?=[^<>]*?\ssrc%b)[^<>]*+>" % (_VALUE, _VALUE))
_ANCHOR = re.compile(
    rb"<a(?=\s)(?>[^<>]*?\shref)%b[^<>]*+>((?:[^<]++|<(?!/?a[\s>]))*+)</a>" % _VALUE
)
_SLACK = re.compile(rb"<(%b)(?:\|([^<>]*+))?>" % _TARGET)
_MARKDOWN = re.compile(
    rb"\[((?:[^][]++|\[[^][]*+\])*+)\]"
    rb"""\(((?:[^ ()"]++|\([^ ()]*+\))*+)(?:\s*+"[^"]*+")?\)"""
)
_MARKDOWN_IMAGE = re.compile(b"!" + _MARKDOWN.pattern)
_BARE = re.compile(rb"(?:://|mailto:|tel:|[@#])[^ \n<>|]+")
_DEFINITION = re.compile(rb"^\[[^]\n]+\]: .*", re.MULTILINE)


class Links:
    """Rewrites each link to the form that the wanted text uses: label and URL, URL, or label.

    Services turn words such as `#12` or `example.com` into links by themselves. So only a link's
    label is kept, unless the wanted text has a link with that label, or has that URL.
    """

    def __init__(self, folded: bytes) -> None:
        self._letters = skeleton(folded)
        self._bare = set(map(skeleton, _BARE.findall(_DEFINITION.sub(b"", folded))))
        self._labels: set[bytes] = set()
        self._bracketed = {target for target, label in _SLACK.findall(folded) if not label}
        self._learning = True
        self.replace(folded)
        self._learning = False

    def replace(self, folded: bytes) -> bytes:
        for pattern, sign, label, target in (
            (_IMAGE, b"<img", 1, 2),
            (_MARKDOWN_IMAGE, b"![", 1, 2),
            (_ANCHOR, b"</a>", 2, 1),
            (_SLACK, b">", 2, 1),
            (_MARKDOWN, b"](", 1, 2),
        ):
            if sign in folded:
                parts = pattern.split(folded)
                parts[1::3] = map(self._read, parts[label::3], parts[target::3])
                del parts[2::3]
                folded = b"".join(parts)
        return folded

    def _read(self, label: bytes | None, target: bytes) -> bytes:
        if label is None or label == target:
            return self._whole(target)
        words = skeleton(label)
        if self._learning:
            self._labels.add(words)
        if words in self._labels:
            return label + LINK + target + LINK
        if len(target) < 3 or skeleton(target.split(b"://", 1)[-1]) not in self._bare:
            return self._whole(label) if self._bracketed else label
        address = skeleton(target)
        if words + address in self._letters:  # the text says `label (target)`
            return label + LINK + target + LINK
        return target if address in self._letters else label

    def _whole(self, address: bytes) -> bytes:
        """Hide an address that contains one of the text's own, so that it is not taken for a copy.

        Without their brackets, `<a@x.test>` would otherwise be found in `<b.a@x.test>`.
        """
        if not self._bracketed or skeleton(address) in self._letters:
            return address
        return symbol(address) if any(own in address for own in self._bracketed) else address
