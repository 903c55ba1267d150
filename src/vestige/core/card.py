"""What a stored model says about itself, so that it can be served without its store."""

from vestige.core.profile import Profile
from vestige.core.reading import Reading
from vestige.core.record import Record
from vestige.core.settings import Settings


class TaskCard(Record):
    reading: Reading
    profiles: tuple[Profile, ...]


class ModelCard(Record):
    settings: Settings
    tasks: dict[str, TaskCard]

    def profiles(self, task: str | None = None) -> list[Profile]:
        """Those of one task's batches, or of all."""
        tasks = sorted(self.tasks) if task is None else [task]
        return [profile for name in tasks for profile in self.tasks[name].profiles]

    @property
    def sensors(self) -> list[str]:
        return sorted({sensor for profile in self.profiles() for sensor in profile.sensors})
