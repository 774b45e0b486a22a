from export.stage import stage  # noqa: F401
