"""Spending a budget of revisits evenly. No I/O, and the time is handed in.

Revisits are let through at the budget's rate and little can be saved up, so a backlog drains evenly.
The intervals are planned from a sample, and may ask for too little or too much: `demand` corrects that.
"""

_SAVED_SHARE = 0.02
"""Of one round of all URLs."""
_LEAST_DEMAND, _MOST_DEMAND = 0.9, 1.5
_EASING = 0.004


class TokenBucket:
    def __init__(self, now: float, longest_step: float) -> None:
        """Time between two refills beyond `longest_step` is a pause, and earns nothing."""
        self.demand = 1.03
        """The revisits to plan for, as a multiple of the budget."""
        self._at = now
        self._longest_step = longest_step
        self._per_second = 0.0
        self._round = 1.0
        self._saved = 1.0

    @property
    def available(self) -> int:
        return int(self._saved)

    def set_budget(self, per_second: float, mean_interval: float) -> None:
        self._per_second, self._round = per_second, per_second * mean_interval

    def refill(self, now: float) -> None:
        granted, self._at = self._per_second * min(max(now - self._at, 0), self._longest_step), now
        lost = max(self._saved + granted - (1 + max(granted, _SAVED_SHARE * self._round)), 0)
        self._saved += granted - lost
        # Up by what goes unspent, and slowly down otherwise, so that a short queue of due URLs remains.
        change = (lost / 2 - _EASING * granted) / self._round
        self.demand = min(max(self.demand + change, _LEAST_DEMAND), _MOST_DEMAND)

    def spend(self, visits: int) -> None:
        self._saved -= visits
