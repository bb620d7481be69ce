"""Stand-ins for the terminal that training reports to."""


class Listener:
    def __init__(self):
        self.lines = []

    def say(self, line):
        self.lines.append(line)

    def track(self, items, total, description):
        return iter(items)


class Interrupter(Listener):
    """Presses Ctrl-C one batch into the third epoch."""

    def track(self, items, total, description):
        for number, item in enumerate(items):
            if description.startswith("Epoch 3 ") and number == 1:
                raise KeyboardInterrupt
            yield item
