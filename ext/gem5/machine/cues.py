"""Turns text on the guest's console into events, for systems that do not call gem5 themselves."""


class Cues:
    def __init__(self, terminal, cues):
        """`cues` are pairs of a text and its event. Each is looked for only after the one before it."""
        self._terminal = terminal
        self._cues = [(text.encode(), event) for text, event in cues]
        self._place = 0

    def take(self):
        """The event whose text has appeared, if one has."""
        if not self._cues:
            return None
        text, event = self._cues[0]
        with self._terminal.open("rb") as stream:
            stream.seek(self._place)
            unread = stream.read()
        if text not in unread:
            self._place += max(0, len(unread) - len(text))
            return None
        self._place += unread.index(text) + len(text)
        del self._cues[0]
        return event
