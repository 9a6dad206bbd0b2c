"""The invented domains of benchmarks/domains: reading them, and turning them into graphs with labelled questions."""
