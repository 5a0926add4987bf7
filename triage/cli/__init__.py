"""The command line. It imports a step only when it runs one, so that `--help` is instant."""
