"""The subcommands, by job. They import `kgqa.api` when they run, so that `--help` is quick."""
