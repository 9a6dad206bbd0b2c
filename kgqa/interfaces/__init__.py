"""The terminal, the web and agents. They call `kgqa.api`."""
