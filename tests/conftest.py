"""Settings for the whole suite."""

from hypothesis import settings

pytest_plugins = [
    "fixtures.isolation",
    "fixtures.customers",
    "fixtures.kubernetes",
    "fixtures.public",
    "fixtures.servers",
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
