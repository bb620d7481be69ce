"""Stand-ins for the terminal that training reports to."""


class Listener:
    def __init__(self):
        self.lines = []

    def say(self, line):
        self.lines.append(line)

    def track(self, items, total, description):
        return iter(items)
