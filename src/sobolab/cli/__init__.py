"""The command line. Each subcommand is a module with `add_arguments` and `run_command`."""
