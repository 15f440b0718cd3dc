from typing import Any

from kilnsim.policies import Nvm
from kilnsim.policies.adapters.base import Adapter


class NvmAdapter(Adapter):
    def _start(self, *facts: int) -> None:
        self._slots: set[int] = set()
        self._size = Nvm(*facts).slots
        self._ask("start", Nvm(*facts))

    def admits(self, *numbers: int) -> int:
        *write, free_slots = numbers
        answer = self._ask("admits", self._write(*write), free_slots)
        if type(answer).__name__ not in ("bool", "bool_"):  # NumPy's
            raise self._wrong("admits", answer, "True or False")
        return int(answer)

    def observe(self, *numbers: int) -> None:
        *write, is_in_nvm = numbers
        self._ask("observe", self._write(*write), bool(is_in_nvm))

    def add(self, slot: int, *numbers: int) -> None:
        *tags, is_update = numbers
        self._slots.add(slot)
        self._ask("add", slot, self._tags(*tags), bool(is_update))

    def remove(self, slot: int) -> None:
        self._slots.remove(slot)
        self._ask("remove", slot)

    def read(self, slot: int) -> None:
        self._ask("read", slot)

    def victim(self) -> int:
        if (slot := self._whole_number("victim", self._ask("victim"))) not in self._slots:
            raise self._wrong("victim", slot, "a slot that has been added, and not removed since")
        return slot

    def room_wanted(self) -> int:
        if (slots := self._whole_number("room_wanted", self._ask("room_wanted"))) < 0:
            raise self._wrong("room_wanted", slots, "0 or more")
        return min(slots, 1 << 62)

    def _state(self) -> Any:
        return super()._state(), self._slots

    def _restore(self, state: Any) -> None:
        attributes, slots = state
        if type(slots) is not set or not all(type(slot) is int and 0 <= slot < self._size for slot in slots):
            raise ValueError("it holds a slot that the NVM has not")
        super()._restore(attributes)
        self._slots = slots
