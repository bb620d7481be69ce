"""A tiny episode to cut short, and which of its steps each cut must leave."""

from support.episodes import bits, make_steps, only, stock_messages, write_episode
from understudy.datasets.layout import pack
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import repair_file


class Whole:
    """The bytes of a finished bag."""

    def __init__(self, folder):
        self.steps = [only(step, "colour") for step in make_steps(actions=("forward", "reverse"))]
        self.data = write_episode(folder, steps=self.steps).read_bytes()
        records = [pack(step)[1].data for step in self.steps]
        self.step_ends = [self.data.index(record) + len(record) for record in records]
        self.ending_end = self.data.index(b'"}', self.data.index(b'"digest"')) + 2

    def cut(self, length, zeros):
        """A power cut can leave a file's length on the disk without its content."""
        return self.data[:length].ljust(len(self.data) if zeros else 0, b"\0")

    def survivors(self, length):
        return [step for step, end in zip(self.steps, self.step_ends) if end <= length]

    def check_repair(self, folder, length, zeros):
        path, survivors = folder / "run.bag", self.survivors(length)
        path.write_bytes(self.cut(length, zeros))
        finding = repair_file(path)
        if finding.status != "intact":
            assert finding.status == ("repaired" if survivors else "no_steps"), (length, finding)
            assert finding.original.read_bytes() == self.cut(length, zeros)
        if survivors:
            episode = open_episode(path)
            assert bits(list(episode.steps())) == bits(survivors), length
            assert episode.result.outcome == (
                "success" if length >= self.ending_end else "interrupted"
            )
            assert len(stock_messages(path)) == 2 + 2 * len(survivors)
