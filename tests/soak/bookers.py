"""Users who reserve and drop cards all through the campaign, and note each answer."""

import functools
import itertools
import random
import time
from typing import Any

from clients import Clients
from faults import POOL
from ledger import Book, Grant, Ledger

USERS = ["ada", "bob"]
# Together they want more cards than the pool has, so a card granted twice would soon show.
MOST_HELD = 5
MOST_CARDS = 3
CANNOT_BE_MET = 409
NOT_STORED = 503


class Bookers(Clients):
    def __init__(self, port: int, seed: int) -> None:
        super().__init__(port)
        self.ledger = Ledger()
        self._numbers = itertools.count()
        self._tokens = {
            user: self._ask("POST", "/api/v1/users", {"name": user}).json()["token"]
            for user in USERS
        }
        for user in USERS:
            self._start(functools.partial(self._act, user, random.Random(f"{seed} {user}")), 1)

    def _act(self, user: str, chance: random.Random) -> None:
        answer = self._ask("GET", "/api/v1/reservations")
        listed = answer.json()
        self.ledger.books.append(Book(answer.asked, {x["comment"]: cards_of(x) for x in listed}))
        # From the list, so that a grant whose answer a kill has cut off is dropped too.
        own = [one for one in listed if one["user"] == user]
        if len(own) >= MOST_HELD or (own and chance.random() < 0.2):
            self._drop(chance.choice(own))
        else:
            self._reserve(user, chance.choice(POOL), chance.randint(1, MOST_CARDS))

    def _reserve(self, user: str, host: str, count: int) -> None:
        # The comment names a request even if it gets no id.
        name = f"request {next(self._numbers)}"
        wish = {"host": host, "count": count, "duration": "6d", "comment": name}
        refusals = [CANNOT_BE_MET, NOT_STORED]
        answer = self._ask("POST", "/api/v1/reservations", wish, refusals, self._tokens[user])
        if answer.status == NOT_STORED:
            self.ledger.unstored.append(answer.asked)
        if answer.status in refusals:
            self.ledger.refused[name] = answer.asked.end
            return
        made = answer.json()
        self.ledger.grants[name] = Grant(made["host"], cards_of(made), answer.asked)
        if (made["host"], len(cards_of(made))) != (host, count):
            raise ValueError(f"{wish} was answered with {made}")

    def _drop(self, reservation: dict[str, Any]) -> None:
        name = reservation["comment"]
        self.ledger.drop_asked.setdefault(name, time.monotonic())
        path = f"/api/v1/reservations/{reservation['id']}"
        answer = self._ask("DELETE", path, None, [NOT_STORED], self._tokens[reservation["user"]])
        if answer.status == NOT_STORED:
            self.ledger.unstored.append(answer.asked)
        else:
            self.ledger.dropped[name] = answer.asked.end


def cards_of(reservation: dict[str, Any]) -> frozenset[str]:
    return frozenset(card["uuid"] for card in reservation["gpus"])
