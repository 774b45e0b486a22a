from puppet.stage import stage  # noqa: F401
