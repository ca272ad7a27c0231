"""The `mdskf` command. Each subcommand is a module that exposes `command`."""
